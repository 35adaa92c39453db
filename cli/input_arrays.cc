#include "input_arrays.h"

#include <array>

#include "base/convert.h"
#include "base/fail.h"
#include "base/quantization.h"
#include "base/text.h"
#include "task.h"

namespace snugfit::cli {
namespace {

int FindArray(const Dataset& data, const TensorInfo& input, bool is_only_input) {
  std::vector<std::string> names;
  for (const Dataset::Column& column : data.columns()) names.push_back(column.name);
  for (const std::string& name : {input.name, input.alias, is_only_input ? "x" : input.name}) {
    const auto found = std::ranges::find(names, name);
    if (found != names.end()) return static_cast<int>(found - names.begin());
  }
  if (is_only_input && names.size() == 1) return 0;
  Reject("there is no array for input '{}', only '{}'", input.name, Join(names, "', '"));
}

void RequireInRange(const Dataset& data, int column, const TensorInfo& input) {
  const auto& [name, stored] = data.columns()[column];
  std::array<double, 1024> numbers;
  for (int64_t done = 0; done < stored.elements(); done += std::ssize(numbers)) {
    const auto some =
        std::span(numbers).first(std::min(std::ssize(numbers), stored.elements() - done));
    data.Read(column, done, std::ssize(some), DType::kFloat64, some.data());
    for (const double number : some) {
      if (IsInRange(number, input.type.dtype)) continue;
      Reject("'{}' holds {}, but input '{}' takes {}", name, number, input.name,
             NameOf(input.type.dtype));
    }
  }
}

// A piece at a time, so that the floats take nothing of a budget.
Array ReadQuantized(const Dataset& data, int column, const TensorInfo& input) {
  Array array = Array::Zeros({input.type.dtype, data.columns()[column].type.shape});
  RequireQuantizable(array.type(), input.quantization);
  const int64_t run = RunOfOneScale(array.shape(), input.quantization);
  std::array<float, 1024> reals;
  for (int64_t done = 0, all = array.type().elements(); done < all; done += std::ssize(reals)) {
    const int64_t count = std::min(std::ssize(reals), all - done);
    data.Read(column, done, count, DType::kFloat32, reals.data());
    QuantizeElements(input.quantization, run, done, count, DType::kFloat32, reals.data(),
                     array.dtype(), &array.bytes()[done * SizeOf(array.dtype())]);
  }
  return array;
}

// Cast to the input's type, unless that would cut off fractions.
Array ReadInput(const Dataset& data, int column, const TensorInfo& input) {
  const TensorType& stored = data.columns()[column].type;
  if (IsFloat(stored.dtype) && !input.quantization.empty()) {
    return ReadQuantized(data, column, input);
  }
  const bool casts = IsFloat(input.type.dtype) || !IsFloat(stored.dtype);
  if (casts && !IsFloat(input.type.dtype)) RequireInRange(data, column, input);
  Array array = Array::Zeros({casts ? input.type.dtype : stored.dtype, stored.shape});
  data.Read(column, 0, stored.elements(), array.dtype(), array.bytes().data());
  return array;
}

}  // namespace

std::vector<Array> ReadInputs(const Model& model, const Flags& flags) {
  if (model.inputs().empty()) return {};
  const std::unique_ptr<Dataset> data = flags.data_options.pixels || IsPicture(flags.data)
                                            ? OpenDataset(flags.data, model, DataOptionsOf(flags))
                                            : OpenDataset(flags.data);
  std::vector<Array> arrays;
  for (const TensorInfo& input : model.inputs()) {
    arrays.push_back(ReadInput(*data, FindArray(*data, input, model.inputs().size() == 1), input));
  }
  return arrays;
}

std::vector<ArrayView> HoldInputs(const std::vector<Array>& arrays, RuntimeOptions& options) {
  std::vector<ArrayView> views;
  views.reserve(arrays.size());
  for (const Array& array : arrays) {
    views.push_back(array.view());
    options.host_bytes += array.type().bytes();
  }
  return views;
}

}  // namespace snugfit::cli
