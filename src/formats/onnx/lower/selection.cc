#include "formats/layers/selection.h"

#include "base/fail.h"
#include "formats/onnx/operators.h"
#include "graph/ops/checks.h"
#include "graph/ops/elementwise.h"
#include "graph/ops/indexing.h"
#include "graph/ops/movement.h"

namespace snugfit::onnx {
namespace {

Value SetPositions(const Call& call, int slot) {
  return NonZeroCoordinates(call.Input(slot),
                            [&](Value count) { return call.importer().Evaluate(count); });
}

// Without an axis, these operators work on the flattened tensor.
std::pair<Value, int> InputAndAxis(const Call& call) {
  const Value x = call.Input(0);
  if (call.Find("axis") == nullptr) return {Reshape(x, {-1}), 0};
  return {x, call.Axis(x.rank(), 0)};
}

Value Compress(const Call& call) {
  const auto [x, axis] = InputAndAxis(call);
  return Gather(x, Reshape(SetPositions(call, 1), {-1}), axis);
}

Values Unique(const Call& call) {
  const auto [x, axis] = InputAndAxis(call);
  const UniqueSlices unique =
      FindUnique(call.importer().Evaluate(MoveAxis(x, axis, 0)), call.Flag("sorted", true));
  const auto vector = [&](const Shape& list) { return call.Constant({std::ssize(list)}, list); };
  const Value first = vector(unique.first);
  return {Gather(x, first, axis), first, vector(unique.inverse), vector(unique.counts)};
}

std::vector<Box> ReadBoxes(const Call& call) {
  const std::vector<float> numbers = call.Evaluated(0).ToVector<float>();
  const bool centered = call.Flag("center_point_box");
  std::vector<Box> boxes;
  for (size_t i = 0; i < numbers.size(); i += 4) {
    const float* n = &numbers[i];
    boxes.push_back(centered
                        ? Box{n[1] - n[3] / 2, n[0] - n[2] / 2, n[1] + n[3] / 2, n[0] + n[2] / 2}
                        : Box{n[0], n[1], n[2], n[3]});
  }
  return boxes;
}

Value NonMaxSuppression(const Call& call) {
  const Shape shape = call.Input(1).shape();
  if (shape.size() != 3) Reject("its scores are {}, but must have 3 axes", ToString(shape));
  const int64_t classes = shape[1];
  const int64_t count = shape[2];
  RequireType(call.Input(0).type(), {DType::kFloat32, {shape[0], count, 4}}, "the tensor of boxes");
  const std::vector<Box> boxes = ReadBoxes(call);
  const std::vector<float> scores = call.Evaluated(1).ToVector<float>();
  const int64_t most = call.InputInt(2, 0);
  const auto most_overlap = static_cast<float>(call.InputNumber(3, 0));
  const auto least_score = static_cast<float>(call.InputNumber(4, -kInfinity));

  std::vector<int64_t> selected;
  for (int64_t row = 0; row * count < std::ssize(scores); ++row) {
    const int64_t sample = row / classes;
    for (const int64_t box : SuppressOverlaps(std::span(boxes).subspan(sample * count, count),
                                              std::span(scores).subspan(row * count, count), most,
                                              most_overlap, least_score)) {
      selected.insert(selected.end(), {sample, row % classes, box});
    }
  }
  return call.Constant({std::ssize(selected) / 3, 3}, selected);
}

constexpr OperatorRule kSelectionRules[] = {
    {"Compress", Compress},
    {"NonMaxSuppression", NonMaxSuppression, kNoGradient},
    {"NonZero", +[](const Call& call) { return SetPositions(call, 0); }, kNoGradient},
    {"Unique", Unique},
};

}  // namespace

OperatorRules SelectionRules() { return kSelectionRules; }

}  // namespace snugfit::onnx
