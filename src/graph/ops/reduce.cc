#include "graph/ops/reduce.h"

#include <array>

#include "graph/ops/checks.h"
#include "graph/ops/elementwise.h"
#include "graph/ops/movement.h"

namespace snugfit {

std::string op::Reduce::Name() const {
  static constexpr std::array kNames = {"sum", "mean", "reduce-max", "reduce-min", "product"};
  return kNames.at(static_cast<size_t>(kind));
}

Types op::Reduce::Infer(const Types& inputs) const {
  RequireInputs(inputs, 1, 1);
  const bool picks = kind == ReduceKind::kMax || kind == ReduceKind::kMin;
  RequireDomain(inputs, picks ? Domain::kNumbersAndBool : Domain::kNumbers);
  RequireRankAtLeast(inputs[0], last);
  TensorType type = inputs[0];
  std::fill(type.shape.begin() + first, type.shape.begin() + last, 1);
  return {type};
}

Types op::CumSum::Infer(const Types& inputs) const {
  RequireInputs(inputs, 1, 1);
  RequireDomain(inputs, Domain::kNumbers);
  RequireRankAtLeast(inputs[0], axis + 1);
  return inputs;
}

Value Reduce(ReduceKind kind, Value x, const std::vector<int64_t>& axes, bool keep_axes) {
  if (kind == ReduceKind::kMean && !IsFloat(x.dtype())) {
    // Summed wide and divided once, since a mean of means would round twice.
    const Value sum = Reduce(ReduceKind::kSum, Cast(x, DType::kInt64), axes, keep_axes);
    const int64_t count = x.type().elements() / std::max<int64_t>(sum.type().elements(), 1);
    return Cast(sum / Scalar(sum, static_cast<double>(count)), x.dtype());
  }
  const Shape shape = x.shape();
  const int rank = x.rank();
  std::vector<bool> reduced(rank);
  for (const int64_t axis : axes) reduced[NormalizeAxis(axis, rank)] = true;

  // One node for each run of reduced axes. An axis of size 1 joins a run but starts none.
  for (int first = 0; first < rank; ++first) {
    if (!reduced[first] || shape[first] == 1) continue;
    int last = first;
    while (last < rank && (reduced[last] || shape[last] == 1)) ++last;
    x = x.graph().ApplyOne(op::Reduce{kind, first, last}, {x});
    first = last;
  }
  if (keep_axes) return x;
  Shape kept;
  for (int axis = 0; axis < rank; ++axis) {
    if (!reduced[axis]) kept.push_back(shape[axis]);
  }
  return Reshape(x, kept);
}

Value ReduceAll(ReduceKind kind, Value x) {
  return Reduce(kind, Reshape(x, {x.type().elements()}), {0}, /*keep_axes=*/false);
}

Value SumTo(Value x, const Shape& shape) {
  std::vector<int64_t> axes;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (shape[axis] == 1) axes.push_back(axis);
  }
  return Reduce(ReduceKind::kSum, x, axes, /*keep_axes=*/true);
}

Value CumSum(Value x, int64_t axis, bool exclusive, bool reverse) {
  return x.graph().ApplyOne(op::CumSum{NormalizeAxis(axis, x.rank()), exclusive, reverse}, {x});
}

}  // namespace snugfit
