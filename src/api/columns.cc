#include "api/columns.h"

#include "api/import.h"
#include "base/fail.h"
#include "base/text.h"

namespace snugfit {
namespace {

std::optional<int> FindColumn(const Dataset& data, const TensorInfo& info) {
  const std::vector<Dataset::Column>& columns = data.columns();
  for (int index = 0; index < std::ssize(columns); ++index) {
    if (!HasName(info, columns[index].name)) continue;
    if (columns[index].type.shape.empty()) {
      Reject("array '{}' is a scalar; its first axis must count samples", columns[index].name);
    }
    return index;
  }
  return std::nullopt;
}

std::string ListColumns(const Dataset& data) {
  std::vector<TensorInfo> infos;
  for (const Dataset::Column& column : data.columns()) infos.push_back({column.name});
  return infos.empty() ? "no arrays" : ListNames(infos);
}

Shape SampleShape(const Dataset::Column& column) {
  return {column.type.shape.begin() + 1, column.type.shape.end()};
}

}  // namespace

std::vector<int> InputColumns(const Model& model, const Dataset& data) {
  const std::vector<TensorInfo>& inputs = model.inputs();
  const auto is_named_x = [](const TensorInfo& info) { return HasName(info, "x"); };
  const auto has_no_column = [&](const TensorInfo& info) { return !FindColumn(data, info); };
  const bool x_is_free =
      std::ranges::none_of(inputs, is_named_x) && std::ranges::count_if(inputs, has_no_column) == 1;
  std::vector<int> columns;
  for (const TensorInfo& input : inputs) {
    std::optional<int> column = FindColumn(data, input);
    if (!column && x_is_free) column = FindColumn(data, {"x"});
    if (!column) {
      Reject("the data has no array for input '{}'{}; it has {}", input.name,
             x_is_free ? " and no 'x'" : "", ListColumns(data));
    }
    columns.push_back(*column);
  }
  return columns;
}

std::vector<std::optional<int>> TargetColumns(const Model& model, const Dataset& data) {
  const std::vector<TensorInfo>& outputs = model.outputs();
  std::vector<std::optional<int>> columns;
  columns.reserve(outputs.size());
  for (const TensorInfo& output : outputs) columns.push_back(FindColumn(data, output));
  if (std::ranges::count(columns, std::optional<int>()) < std::ssize(columns)) return columns;

  const std::optional<int> y = FindColumn(data, {"y"});
  if (!y) {
    Reject(
        "the data has no labels or targets: no 'y', and no array named like an output ({}); it "
        "has {}",
        ListNames(outputs), ListColumns(data));
  }
  if (std::ranges::any_of(model.inputs(),
                          [](const TensorInfo& info) { return HasName(info, "y"); })) {
    Reject("'y' is an input of this model; name the targets after their output: {}",
           ListNames(outputs));
  }
  if (outputs.size() != 1) {
    Reject("the model has {} outputs, so 'y' is ambiguous; name each target after its output: {}",
           outputs.size(), ListNames(outputs));
  }
  return {y};
}

bool SameButForOnes(std::span<const int64_t> a, std::span<const int64_t> b) {
  for (;; a = a.subspan(1), b = b.subspan(1)) {
    while (!a.empty() && a[0] == 1) a = a.subspan(1);
    while (!b.empty() && b[0] == 1) b = b.subspan(1);
    if (a.empty() || b.empty() || a[0] != b[0]) return a.empty() && b.empty();
  }
}

Shape InputShapeOf(const Dataset::Column& column, const TensorInfo& input) {
  Shape declared = input.type.shape;
  Shape shape = SampleShape(column);
  if (Fits(shape, declared)) return shape;
  shape.insert(shape.begin(), 1);
  if (Fits(shape, declared)) return shape;
  shape.push_back(1);  // grey images come without a channel axis
  if (Fits(shape, declared)) return shape;
  if (!declared.empty() && declared[0] < 0) declared[0] = 1;
  if (!SameButForOnes(SampleShape(column), declared)) {
    Reject("array '{}' is {}, so a sample is {}, but input '{}' is {}", column.name,
           ToString(column.type.shape), ToString(SampleShape(column)), input.name,
           ToString(input.type.shape));
  }
  return declared;
}

TargetForm TargetFormOf(const Dataset::Column& column, const std::string& output,
                        const Shape& shape, bool channels_first) {
  if (SameButForOnes(SampleShape(column), shape)) return {};
  const int rank = static_cast<int>(shape.size());
  std::vector<int> axes;
  if (channels_first && rank >= 4) axes.push_back(1);
  for (int axis = rank - 1; axis >= 0; --axis) axes.push_back(axis);
  for (const int axis : axes) {
    Shape rest = shape;
    rest.erase(rest.begin() + axis);
    if (SameButForOnes(SampleShape(column), rest)) return {axis};
  }
  Reject(
      "array '{}' is {}, so a sample is {}, which is neither the shape of output '{}', {}, nor "
      "that without its class axis",
      column.name, ToString(column.type.shape), ToString(SampleShape(column)), output,
      ToString(shape));
}

}  // namespace snugfit
