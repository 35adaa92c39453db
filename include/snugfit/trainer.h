#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "snugfit/dataset.h"
#include "snugfit/memory_report.h"
#include "snugfit/model.h"

namespace snugfit {

struct Metrics {
  int64_t samples = 0;
  double loss = 0;
  std::optional<double> accuracy;  // 0 to 1; none for a regression
};

struct Progress {
  int64_t step = 0;  // finished so far
  int64_t steps = 0;
  int64_t epoch = 0;  // counted from 1
  int64_t epochs = 0;
  int64_t samples = 0;  // seen so far
  double loss = 0;      // of the latest batch, before its update
  bool ends_epoch = false;
};

struct FitResult {
  // Later epochs are not listed, so that a long run stays within its budget.
  static constexpr int64_t kMostEpochLosses = 1000;

  int64_t steps = 0;
  int64_t samples = 0;
  std::optional<double> first_loss;
  std::optional<double> last_loss;
  std::vector<double> epoch_losses;  // the mean of each epoch's batch losses
};

// An array that a step takes: one of the model's inputs, or the target for one of its outputs.
struct BatchSlot {
  std::string name;
  TensorType sample;    // the type of one sample
  int64_t classes = 0;  // for class labels
};

// Fine-tunes a model. One thread at a time; separate trainers are independent.
//
// The constructor only plans, so the bytes needed are known before any are taken. It throws
// BudgetError if no plan fits. A step that fails leaves weights and optimizer state as they were.
class Trainer {
 public:
  // `data` settles open input shapes, which outputs have a loss, and whether targets are labels.
  // Without it, every float output has a loss, and classifiers take labels.
  Trainer(Model model, const TrainOptions& options, const Dataset* data = nullptr);
  ~Trainer();
  Trainer(Trainer&&) noexcept;
  Trainer& operator=(Trainer&&) noexcept;

  int64_t arena_bytes() const;
  MemoryReport DescribeMemory() const;
  // Takes the arena and loads the weights, which otherwise happens at first use. `arena`, if given,
  // must be aligned to 64 bytes and outlive the trainer; between calls, its part after
  // MemoryReport::persistent_bytes is the caller's to use.
  void Allocate(std::span<std::byte> arena = {});
  // Gives back all but the weights and the optimizer's state, until the next use.
  void ReleaseTransientMemory();

  // The epoch loop. `on_step` may return false to stop it.
  FitResult Fit(const Dataset& data, const std::function<bool(const Progress&)>& on_step = {});
  Metrics Evaluate(const Dataset& data);

  // One update, on arrays [samples, ...] in the order of slots(), with up to a batch of samples.
  // Returns the loss before the update. After the first step it allocates nothing.
  double Step(std::span<const ArrayView> batch);
  const std::vector<BatchSlot>& slots() const;

  std::vector<std::string> TrainableNames() const;
  Array ReadWeights(const std::string& name);  // as the file stores them

  // The original file with the trained weights, written atomically. It may replace the original.
  void Save(const std::string& path);

  // The weights, the optimizer's state and the place in the latest Fit(), written atomically. It
  // may be called from `on_step`.
  void SaveCheckpoint(const std::string& path);
  // Restores them, so that the next Fit() continues that run, and returns its result so far. If the
  // file is damaged, or is of another model or other options, it throws and changes nothing.
  FitResult LoadCheckpoint(const std::string& path);

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

// The shapes that one sample of `data` gives the model's inputs. They must agree with `given`.
InputShapes InputShapesOf(const Model& model, const Dataset& data, const InputShapes& given = {});

Metrics Evaluate(const Model& model, const Dataset& data, const EvalOptions& options = {});

}  // namespace snugfit
