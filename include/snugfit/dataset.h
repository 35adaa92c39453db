#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "snugfit/array.h"
#include "snugfit/pixel_scaling.h"

namespace snugfit {

// Named arrays whose first axis counts samples. Derive from it to supply data of your own.
class Dataset {
 public:
  struct Column {
    std::string name;
    TensorType type;  // of the whole array: [samples, ...]
  };

  virtual ~Dataset() = default;
  virtual const std::vector<Column>& columns() const = 0;

  // Copies `count` elements of a column, from row-major position `first`, converting them to
  // `dtype`. Called from several threads during a step, so it should not allocate.
  virtual void Read(int column, int64_t first, int64_t count, DType dtype, void* target) const = 0;

  // Whether training sees a sample differently each time, so that nothing computed from it can be
  // kept. Validation always uses Read().
  virtual bool augments() const { return false; }
  // A whole sample, as training sees it. It must follow from `sample` and `draw` alone, which the
  // trainer derives from its seed and the epoch. Called like Read(), which is its default.
  virtual void ReadAugmented(int column, int64_t sample, uint64_t draw, DType dtype,
                             void* target) const;

  // A hint that this sample is read soon, after those that were hinted before it.
  virtual void Prefetch(int64_t /*sample*/) const {}

  // The names of the classes, by their number in "y", if the data has any. A model's own names
  // decide which of its outputs each one is.
  virtual std::span<const std::string> labels() const { return {}; }
  // For a table: the columns that make up "x".
  virtual std::span<const std::string> feature_names() const { return {}; }
  // For pictures: how "x" was scaled, and how many files among them were none.
  virtual std::optional<PixelScaling> pixel_scaling() const { return std::nullopt; }
  virtual int64_t skipped_files() const { return 0; }

  // The most memory that the dataset holds, however many threads read it. Budgets count it.
  virtual int64_t working_bytes() const { return 0; }
};

// Streams an .npz, or an .npy or IDX file (plain or gzip) whose array is then named "x". The array
// of `labels_path` becomes "y"; an IDX file named like MNIST's finds its labels by itself.
std::unique_ptr<Dataset> OpenDataset(const std::string& path,
                                     const std::optional<std::string>& labels_path = {});

// Serves arrays that the caller keeps alive.
std::unique_ptr<Dataset> MakeDataset(const std::map<std::string, ArrayView>& arrays);

// A whole column in memory.
Array ReadColumn(const Dataset& dataset, int column);

// Write NumPy's formats, atomically.
void SaveNpy(const std::string& path, const ArrayView& array);
void SaveNpz(const std::string& path, const std::map<std::string, ArrayView>& arrays);

}  // namespace snugfit
