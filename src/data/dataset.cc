#include "snugfit/dataset.h"

#include "base/fail.h"
#include "data/array_file.h"
#include "data/array_view.h"
#include "data/idx.h"
#include "data/label_names.h"
#include "data/stored_dataset.h"

namespace snugfit {
namespace {

const Dataset::Column& ColumnAt(const Dataset& dataset, int column) {
  const auto& columns = dataset.columns();
  if (column < 0 || column >= std::ssize(columns)) {
    Reject("there is no column {} in a dataset of {}", column, columns.size());
  }
  return columns[column];
}

class StoredDataset final : public Dataset {
 public:
  explicit StoredDataset(const NamedArrays& arrays) {
    for (const auto& [name, array] : arrays) {
      columns_.push_back({name, array.type});
      arrays_.push_back(array);
      if (array.names) (name == "y" ? labels_ : feature_names_) = *array.names;
    }
  }

  const std::vector<Column>& columns() const override { return columns_; }
  std::span<const std::string> labels() const override { return labels_; }
  std::span<const std::string> feature_names() const override { return feature_names_; }
  int64_t working_bytes() const override {
    return HeapBytesOf(labels_) + HeapBytesOf(feature_names_);
  }

  void Read(int column, int64_t first, int64_t count, DType dtype, void* target) const override {
    RequireElements(*this, column, first, count);
    arrays_[column].Read(first, count, dtype, target);
  }

 private:
  std::vector<Column> columns_;
  std::vector<StoredArray> arrays_;
  std::span<const std::string> labels_;
  std::span<const std::string> feature_names_;
};

StoredArray OpenLabels(const std::string& path) {
  const NamedArrays arrays = OpenArrayFile(path, "y");
  if (arrays.size() != 1) {
    Reject("{} holds {} arrays, but a file of labels must hold one", path, arrays.size());
  }
  return arrays.begin()->second;
}

}  // namespace

void RequireElements(const Dataset& dataset, int column, int64_t first, int64_t count) {
  const auto& [name, type] = ColumnAt(dataset, column);
  const int64_t elements = type.elements();
  if (first < 0 || count < 0 || count > elements - first) {
    Reject("cannot read {} elements from position {} of '{}', which has {}", count, first, name,
           elements);
  }
}

std::unique_ptr<Dataset> MakeStoredDataset(const NamedArrays& arrays) {
  return std::make_unique<StoredDataset>(arrays);
}

void Dataset::ReadAugmented(int column, int64_t sample, uint64_t /*draw*/, DType dtype,
                            void* target) const {
  const Shape& shape = ColumnAt(*this, column).type.shape;
  const int64_t elements = ElementCount(std::span(shape).subspan(1));
  Read(column, shape[0] == 1 ? 0 : sample * elements, elements, dtype, target);
}

std::unique_ptr<Dataset> OpenDataset(const std::string& path,
                                     const std::optional<std::string>& labels_path) {
  NamedArrays arrays = OpenArrayFile(path, "x");
  if (const auto labels = labels_path ? labels_path : FindIdxLabels(path)) {
    arrays["y"] = OpenLabels(*labels);
  }
  return MakeStoredDataset(arrays);
}

std::unique_ptr<Dataset> MakeDataset(const std::map<std::string, ArrayView>& arrays) {
  NamedArrays borrowed;
  for (const auto& [name, array] : arrays) {
    RequireWhole(name, array);
    borrowed[name] = {array.type, BorrowBytes(array.bytes)};
  }
  return MakeStoredDataset(borrowed);
}

Array ReadColumn(const Dataset& dataset, int column) {
  const TensorType& type = ColumnAt(dataset, column).type;
  Array array = Array::Zeros(type);
  dataset.Read(column, 0, type.elements(), type.dtype, array.bytes().data());
  return array;
}

}  // namespace snugfit
