#include "graph/ops/movement.h"

#include "base/arithmetic.h"
#include "graph/ops/checks.h"

namespace snugfit {
namespace {

// The shape of `region`, which must lie within `shape`.
Shape RegionShape(const Region& region, const Shape& shape) {
  if (region.size() != shape.size()) {
    Reject("{} ranges were given for the axes of {}", region.size(), ToString(shape));
  }
  Shape counts;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const auto [begin, count, step] = region[axis];
    if (count < 0 || step == 0) Reject("a range has {} positions and step {}", count, step);
    const int64_t last = count == 0 ? 0 : CheckedAdd(begin, CheckedMul(count - 1, step));
    if (count > 0 && (std::min(begin, last) < 0 || std::max(begin, last) >= shape[axis])) {
      Reject("positions {} to {} lie outside axis {} of {}", begin, last, axis, ToString(shape));
    }
    counts.push_back(count);
  }
  return counts;
}

void RequirePermutation(std::vector<int> permutation, int rank) {
  const Shape given(permutation.begin(), permutation.end());
  std::ranges::sort(permutation);
  if (permutation != IdentityPermutation(rank)) {
    Reject("{} is not a permutation of {} axes", ToString(given), rank);
  }
}

struct Transposition {
  Value source;
  std::vector<int> order;  // in which the axes of the result lie in the source
};

// Sees through a reshape after the transposition, where that only regroups its axes.
std::optional<Transposition> AsTransposition(Value x) {
  const Value moved = x.ProducedBy<op::Reshape>() != nullptr ? x.operand(0) : x;
  const auto* transpose = moved.ProducedBy<op::Transpose>();
  if (transpose == nullptr) return std::nullopt;
  const auto order =
      OrderAfterReshape(InversePermutation(transpose->permutation), moved.shape(), x.shape());
  if (!order) return std::nullopt;
  return Transposition{moved.operand(0), *order};
}

// For a transposition and then a reshape: how to transpose `x` by `permutation` between the two.
std::optional<std::vector<int>> OrderBeforeReshape(Value x, const std::vector<int>& permutation) {
  if (x.ProducedBy<op::Reshape>() == nullptr ||
      x.operand(0).ProducedBy<op::Transpose>() == nullptr) {
    return std::nullopt;
  }
  return OrderAfterReshape(permutation, x.shape(), x.operand(0).shape());
}

}  // namespace

Region WholeRegion(const Shape& shape) {
  Region region;
  for (const int64_t size : shape) region.push_back({0, size, 1});
  return region;
}

Types op::Reshape::Infer(const Types& inputs) const {
  RequireInputs(inputs, 1, 1);
  if (ElementCount(shape) != inputs[0].elements()) {
    Reject("{} cannot be viewed as {}", ToString(inputs[0].shape), ToString(shape));
  }
  return {{inputs[0].dtype, shape}};
}

Types op::Transpose::Infer(const Types& inputs) const {
  RequireInputs(inputs, 1, 1);
  RequirePermutation(permutation, inputs[0].rank());
  return {{inputs[0].dtype, Permute(inputs[0].shape, permutation)}};
}

Types op::Broadcast::Infer(const Types& inputs) const {
  RequireInputs(inputs, 1, 1);
  if (inputs[0].shape.size() != shape.size() || BroadcastShapes(inputs[0].shape, shape) != shape) {
    Reject("{} does not broadcast to {}", ToString(inputs[0].shape), ToString(shape));
  }
  return {{inputs[0].dtype, shape}};
}

Types op::Slice::Infer(const Types& inputs) const {
  RequireInputs(inputs, 1, 1);
  return {{inputs[0].dtype, RegionShape(region, inputs[0].shape)}};
}

Types op::Pad::Infer(const Types& inputs) const {
  RequireInputs(inputs, 1, 1);
  RequireType(inputs[0], {inputs[0].dtype, RegionShape(region, shape)}, "its input");
  return {{inputs[0].dtype, shape}};
}

Types op::AddToRegion::Infer(const Types& inputs) const {
  RequireInputs(inputs, 2, 2);
  RequireFloat(inputs);
  RequireType(inputs[1], Slice{region}.Infer({inputs[0]})[0], "the part");
  return {inputs[0]};
}

Types op::Concat::Infer(const Types& inputs) const {
  RequireInputs(inputs, 1, Graph::kMaxNodes);
  RequireRankAtLeast(inputs[0], axis + 1);
  TensorType type = inputs[0];
  int64_t total = 0;
  for (const TensorType& input : inputs) {
    RequireRankAtLeast(input, axis + 1);
    type.shape[axis] = input.shape[axis];
    RequireType(input, type, "a part");
    total = CheckedAdd(total, input.shape[axis]);
  }
  type.shape[axis] = total;
  return {type};
}

Value Reshape(Value x, Shape shape) {
  if (const auto open = std::ranges::find(shape, -1); open != shape.end()) {
    *open = 1;
    *open = x.type().elements() / std::max<int64_t>(ElementCount(shape), 1);
  }
  if (x.shape() != shape && x.ProducedBy<op::Reshape>() != nullptr) x = x.operand(0);
  return x.shape() == shape ? x : x.graph().ApplyOne(op::Reshape{std::move(shape)}, {x});
}

Value WithRank(Value x, int rank) {
  Shape shape = x.shape();
  shape.insert(shape.begin(), std::max(rank - x.rank(), 0), 1);
  return Reshape(x, shape);
}

Value Transpose(Value x, std::vector<int> permutation) {
  for (int& axis : permutation) axis = NormalizeAxis(axis, x.rank());
  RequirePermutation(permutation, x.rank());
  if (const auto earlier = AsTransposition(x)) {
    permutation = Permute(InversePermutation(earlier->order), permutation);
    x = Reshape(earlier->source, Permute(x.shape(), earlier->order));
  } else if (const auto order = OrderBeforeReshape(x, permutation)) {
    return Reshape(Transpose(x.operand(0), *order), Permute(x.shape(), permutation));
  }
  if (std::ranges::is_sorted(EffectiveOrder(permutation, x.shape()))) {
    return Reshape(x, Permute(x.shape(), permutation));
  }
  return x.graph().ApplyOne(op::Transpose{std::move(permutation)}, {x});
}

Value MoveAxis(Value x, int64_t from, int64_t to) {
  const int axis = NormalizeAxis(from, x.rank());
  std::vector<int> permutation = IdentityPermutation(x.rank());
  permutation.erase(permutation.begin() + axis);
  permutation.insert(permutation.begin() + NormalizeAxis(to, x.rank()), axis);
  return Transpose(x, permutation);
}

Value Broadcast(Value x, const Shape& shape) {
  x = WithRank(x, static_cast<int>(shape.size()));
  return x.shape() == shape ? x : x.graph().ApplyOne(op::Broadcast{shape}, {x});
}

Value Slice(Value x, const Region& region) {
  return region == WholeRegion(x.shape()) ? x : x.graph().ApplyOne(op::Slice{region}, {x});
}

Value Slice(Value x, int64_t axis, Range range) {
  Region region = WholeRegion(x.shape());
  region[NormalizeAxis(axis, x.rank())] = range;
  return Slice(x, region);
}

Value Reverse(Value x, int64_t axis) {
  const int64_t size = x.dim(NormalizeAxis(axis, x.rank()));
  return size < 2 ? x : Slice(x, axis, {size - 1, size, -1});
}

Value Pad(Value x, const Shape& before, const Shape& after, double fill) {
  if (std::ssize(before) != x.rank() || std::ssize(after) != x.rank()) {
    Reject("padding is given for {} axes of {}", before.size(), ToString(x.shape()));
  }
  Region kept;
  op::Pad pad{.fill = fill};
  for (int axis = 0; axis < x.rank(); ++axis) {
    pad.shape.push_back(CheckedAdd(x.dim(axis), CheckedAdd(before[axis], after[axis])));
    const int64_t cut = CheckedMul(std::min<int64_t>(before[axis], 0), -1);
    const int64_t count = CheckedAdd(x.dim(axis) - cut, std::min<int64_t>(after[axis], 0));
    kept.push_back({cut, count});
    pad.region.push_back({std::max<int64_t>(before[axis], 0), count});
  }
  x = Slice(x, kept);
  return x.shape() == pad.shape ? x : x.graph().ApplyOne(pad, {x});
}

Value Concat(const Values& parts, int64_t axis) {
  if (parts.empty()) Reject("a concatenation has no inputs");
  const op::Concat concat{NormalizeAxis(axis, parts[0].rank())};
  return parts.size() == 1 ? parts[0] : parts[0].graph().ApplyOne(concat, parts);
}

}  // namespace snugfit
