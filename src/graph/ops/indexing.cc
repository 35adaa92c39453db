#include "graph/ops/indexing.h"

#include "base/fail.h"
#include "graph/ops/checks.h"
#include "graph/ops/elementwise.h"
#include "graph/ops/movement.h"

namespace snugfit {
namespace {

Value AsIndices(Value indices) {
  RequireDomain({indices.type()}, Domain::kIntegers);
  return indices.dtype() == DType::kInt32 ? indices : Cast(indices, DType::kInt64);
}

op::Gather GatherOp(Value x, Value indices, int64_t axis, int64_t batch_axes) {
  const int64_t count = batch_axes < 0 ? batch_axes + indices.rank() : batch_axes;
  const int normalized = NormalizeAxis(axis, x.rank());
  if (count < 0 || count > std::min(normalized, indices.rank())) {
    Reject("indices {} along axis {} cannot have {} batch axes", ToString(indices.shape()),
           normalized, batch_axes);
  }
  return {normalized, static_cast<int>(count)};
}

// The position along an axis of `size`, if `indices` is one constant that lies within it.
std::optional<int64_t> FixedPosition(Value indices, int64_t size) {
  if (indices.type().elements() != 1) return std::nullopt;
  const std::optional<Array> constant = ReadConstant(indices.graph().tensors[indices.id()]);
  if (!constant) return std::nullopt;
  const int64_t index = constant->Cast(DType::kInt64).values<int64_t>()[0];
  if (index < -size || index >= size) return std::nullopt;
  return index < 0 ? index + size : index;
}

// The part of `x` that element-wise `indices` along `axis` can reach.
Region Reach(Value x, Value indices, int64_t axis) {
  if (indices.rank() != x.rank()) {
    Reject("indices {} must have as many axes as {}", ToString(indices.shape()),
           ToString(x.shape()));
  }
  Region region = WholeRegion(indices.shape());
  const int along = NormalizeAxis(axis, x.rank());
  region[along].count = x.dim(along);
  return region;
}

struct Flattened {
  Value x;  // with the axes that the coordinates address merged into one
  Value indices;
};

Flattened Flatten(Value x, Value coordinates, int64_t first) {
  const int64_t count = coordinates.dim(-1);
  if (first < 0 || first >= coordinates.rank() || count > x.rank() - first) {
    Reject("coordinates {} with {} batch axes do not address {}", ToString(coordinates.shape()),
           first, ToString(x.shape()));
  }
  Shape shape = x.shape();
  const Shape sizes(shape.begin() + first, shape.begin() + first + count);
  shape.erase(shape.begin() + first, shape.begin() + first + count);
  shape.insert(shape.begin() + first, ElementCount(sizes));
  const Value wide = Cast(AsIndices(coordinates), DType::kInt64);
  return {Reshape(x, shape), x.graph().ApplyOne(op::FlatIndex{sizes}, {wide})};
}

}  // namespace

Types op::Gather::Infer(const Types& inputs) const {
  RequireInputs(inputs, 2, 2);
  const Shape& x = inputs[0].shape;
  const Shape& indices = inputs[1].shape;
  Ensure(inputs[1].dtype == DType::kInt32 || inputs[1].dtype == DType::kInt64,
         "indices are int32 or int64");
  RequireRankAtLeast(inputs[0], axis + 1);
  RequireRankAtLeast(inputs[1], batch_axes);
  if (!std::equal(x.begin(), x.begin() + batch_axes, indices.begin())) {
    Reject("{} and indices {} must agree on their first {} axes", ToString(x), ToString(indices),
           batch_axes);
  }
  Shape shape = x;
  shape.insert(shape.erase(shape.begin() + axis), indices.begin() + batch_axes, indices.end());
  return {{inputs[0].dtype, shape}};
}

Types op::Scatter::Infer(const Types& inputs) const {
  RequireInputs(inputs, 3, 3);
  if (mode != ScatterMode::kReplace) RequireDomain({inputs[0]}, Domain::kNumbers);
  RequireType(inputs[2], gather.Infer({inputs[0], inputs[1]})[0], "the tensor of updates");
  return {inputs[0]};
}

Types op::FlatIndex::Infer(const Types& inputs) const {
  RequireInputs(inputs, 1, 1);
  RequireRankAtLeast(inputs[0], 1);
  Shape shape = inputs[0].shape;
  shape.back() = std::ssize(sizes);
  RequireType(inputs[0], {DType::kInt64, shape}, "the tensor of coordinates");
  shape.pop_back();
  return {{DType::kInt64, shape}};
}

Value Gather(Value x, Value indices, int64_t axis, int64_t batch_axes) {
  const op::Gather gather = GatherOp(x, indices, axis, batch_axes);
  const Values inputs = {x, AsIndices(indices)};
  if (const auto position = FixedPosition(indices, x.dim(gather.axis))) {
    const Shape shape = gather.Infer({x.type(), inputs[1].type()})[0].shape;
    return Reshape(Slice(x, gather.axis, {*position, 1}), shape);
  }
  return x.graph().ApplyOne(gather, inputs);
}

Value Scatter(Value base, Value indices, Value updates, int64_t axis, ScatterMode mode,
              int64_t batch_axes) {
  return base.graph().ApplyOne(op::Scatter{GatherOp(base, indices, axis, batch_axes), mode},
                               {base, AsIndices(indices), updates});
}

Value GatherElements(Value x, Value indices, int64_t axis) {
  const Value rows = MoveAxis(Slice(x, Reach(x, indices, axis)), axis, -1);
  return MoveAxis(Gather(rows, MoveAxis(indices, axis, -1), -1, x.rank() - 1), -1, axis);
}

Value ScatterElements(Value base, Value indices, Value updates, int64_t axis, ScatterMode mode) {
  const auto rows = [&](Value x) { return MoveAxis(x, axis, -1); };
  const Region region = Reach(base, indices, axis);
  const Value updated = MoveAxis(
      Scatter(rows(Slice(base, region)), rows(indices), rows(updates), -1, mode, base.rank() - 1),
      -1, axis);
  if (updated.shape() == base.shape()) return updated;
  const auto placed = [&](Value x) {
    return base.graph().ApplyOne(op::Pad{base.shape(), region}, {x});
  };
  const Value yes = Cast(Scalar(indices, 1), DType::kBool);
  return Select(placed(Broadcast(yes, updated.shape())), placed(updated), base);
}

Value GatherNd(Value x, Value coordinates, int64_t batch_axes) {
  const Flattened flat = Flatten(x, coordinates, batch_axes);
  return Gather(flat.x, flat.indices, batch_axes, batch_axes);
}

Value ScatterNd(Value base, Value coordinates, Value updates, ScatterMode mode) {
  const Flattened flat = Flatten(base, coordinates, 0);
  return Reshape(Scatter(flat.x, flat.indices, updates, 0, mode), base.shape());
}

}  // namespace snugfit
