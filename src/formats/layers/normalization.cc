#include "formats/layers/normalization.h"

#include "base/fail.h"
#include "graph/ops/checks.h"
#include "graph/ops/elementwise.h"
#include "graph/ops/movement.h"
#include "graph/ops/reduce.h"

namespace snugfit {
namespace {

// The same elements, but no longer the file's tensor. An exporter may have merged a statistic with
// a weight of equal values, and training that weight must not move the statistic.
Value Detach(Value x) {
  Graph& graph = x.graph();
  Tensor tensor = graph.tensors[x.id()];
  if (!tensor.parameter) return x;
  tensor.parameter->origin = Parameter::kNotInFile;
  tensor.parameter->kind = WeightKind::kNone;
  return graph.AddTensor(std::move(tensor));
}

}  // namespace

Value ScaleAndShift(Value x, Value scale, Value shift) {
  MarkWeight(scale, WeightKind::kNormalization);
  MarkWeight(shift, WeightKind::kNormalization);
  return x * scale + shift;
}

Value BatchNorm(Value x, Value scale, Value shift, Value mean, Value variance, float epsilon) {
  for (const Value operand : {scale, shift, mean, variance}) {
    RequireType(operand.type(), {x.dtype(), {x.dim(-1)}}, "a scale, shift, mean or variance");
  }
  MarkWeight(scale, WeightKind::kNormalization);
  MarkWeight(shift, WeightKind::kNormalization);
  // Folded for each channel first, so that each element is multiplied and added to only once.
  const Value factor = scale * Unary(UnaryKind::kRsqrt, Detach(variance) + epsilon);
  const Value offset = shift - Detach(mean) * factor;
  return x * factor + offset;
}

Value StandardizeGroups(Value x, int64_t groups, float epsilon) {
  RequireRankAtLeast(x.type(), 2);
  if (groups < 1 || x.dim(-1) % groups != 0) {
    Reject("{} groups do not divide {} channels", groups, x.dim(-1));
  }
  const Value grouped = Reshape(x, {x.dim(0), -1, groups, x.dim(-1) / groups});
  return Reshape(Standardize(grouped, {1, 3}, epsilon), x.shape());
}

Value GroupNorm(Value x, int64_t groups, Value scale, Value shift, float epsilon) {
  return ScaleAndShift(StandardizeGroups(x, groups, epsilon), scale, shift);
}

Value Standardize(Value x, const std::vector<int64_t>& axes, float epsilon) {
  const Value centered = x - Reduce(ReduceKind::kMean, x, axes, /*keep_axes=*/true);
  const Value variance = Reduce(ReduceKind::kMean, centered * centered, axes, /*keep_axes=*/true);
  return centered * Unary(UnaryKind::kRsqrt, variance + epsilon);
}

Value LocalResponseNorm(Value x, int64_t before, int64_t after, float bias, float alpha,
                        float beta) {
  if (before < 0 || after < 0) Reject("its window of channels has a negative size");
  const int64_t channels = x.dim(-1);
  Shape pad_before(x.rank());
  Shape pad_after(x.rank());
  pad_before.back() = std::min(before, channels);
  pad_after.back() = std::min(after, channels);
  const Value squares = Pad(x * x, pad_before, pad_after);
  Value sum = Slice(squares, -1, {0, channels});
  for (int64_t first = 1; first + channels <= squares.dim(-1); ++first) {
    sum = sum + Slice(squares, -1, {first, channels});
  }
  return x * Binary(BinaryKind::kPow, sum * alpha + bias, Scalar(x, -beta));
}

Value LpNormalize(Value x, int64_t p, int64_t axis, float epsilon) {
  if (p != 1 && p != 2) Reject("its norm has order {}, but must have 1 or 2", p);
  const Value terms = p == 1 ? Unary(UnaryKind::kAbs, x) : x * x;
  const Value sum = Reduce(ReduceKind::kSum, terms, {axis}, /*keep_axes=*/true);
  // The bound comes before the root, whose gradient at zero is infinite.
  if (p == 2) return x * Unary(UnaryKind::kRsqrt, Clamp(sum, epsilon * epsilon));
  return x / Clamp(sum, epsilon);
}

}  // namespace snugfit
