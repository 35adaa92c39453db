#include "formats/layers/arrange.h"

#include <numeric>

#include "base/arithmetic.h"
#include "graph/ops/checks.h"
#include "graph/ops/elementwise.h"
#include "graph/ops/indexing.h"
#include "graph/ops/movement.h"
#include "graph/ops/reduce.h"

namespace snugfit {
namespace {

void RequireBlocks(Value x, int64_t block) {
  if (x.rank() != 4 || block < 1) {
    Reject("blocks of {} cannot be formed in {}", block, ToString(x.shape()));
  }
}

Value AlongAxis(Value vector, int axis, int rank) {
  Shape shape(rank, 1);
  shape[axis] = vector.type().elements();
  return Reshape(vector, shape);
}

}  // namespace

Value Unsqueeze(Value x, const std::vector<int64_t>& axes) {
  const int rank = x.rank() + static_cast<int>(axes.size());
  std::vector<bool> added(rank);
  for (const int64_t axis : axes) added[NormalizeAxis(axis, rank)] = true;
  if (std::ranges::count(added, true) != std::ssize(axes)) {
    Reject("the axes {} are not distinct", ToString(axes));
  }
  Shape shape;
  for (int axis = 0, old = 0; axis < rank; ++axis) shape.push_back(added[axis] ? 1 : x.dim(old++));
  return Reshape(x, shape);
}

Value Squeeze(Value x, const std::vector<int64_t>& axes) {
  Shape shape = x.shape();
  for (const int64_t given : axes) {
    const int axis = NormalizeAxis(given, x.rank());
    if (x.dim(axis) != 1) Reject("axis {} of {} does not have size 1", axis, ToString(x.shape()));
    shape[axis] = -1;
  }
  std::erase(shape, -1);
  return Reshape(x, shape);
}

Value Take(Value x, int64_t axis, int64_t index) {
  return Squeeze(Slice(x, axis, {index, 1}), {axis});
}

Value Stack(const Values& parts, int64_t axis) {
  Values widened;
  for (const Value part : parts) widened.push_back(Unsqueeze(part, {axis}));
  return Concat(widened, axis);
}

Values Split(Value x, int64_t axis, const std::vector<int64_t>& sizes) {
  Values parts;
  int64_t begin = 0;
  for (const int64_t size : sizes) {
    parts.push_back(Slice(x, axis, {begin, size}));
    begin += size;
  }
  if (begin != x.dim(NormalizeAxis(axis, x.rank()))) {
    Reject("parts of {} do not fill axis {} of {}", ToString(sizes), axis, ToString(x.shape()));
  }
  return parts;
}

Value Tile(Value x, const std::vector<int64_t>& repeats) {
  if (std::ssize(repeats) != x.rank()) {
    Reject("repeats {} do not match the axes of {}", ToString(repeats), ToString(x.shape()));
  }
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (repeats[axis] == 1) continue;
    Shape shape = x.shape();
    Shape repeated = shape;
    repeated.insert(repeated.begin() + axis, repeats[axis]);
    shape[axis] = CheckedMul(shape[axis], repeats[axis]);
    x = Reshape(Broadcast(Unsqueeze(x, {axis}), repeated), shape);
  }
  return x;
}

Value SpaceToDepth(Value x, int64_t block) {
  RequireBlocks(x, block);
  const int64_t height = x.dim(1) / block;
  const int64_t width = x.dim(2) / block;
  const Value blocks = Reshape(x, {x.dim(0), height, block, width, block, x.dim(3)});
  return Reshape(Transpose(blocks, {0, 1, 3, 2, 4, 5}), {x.dim(0), height, width, -1});
}

Value DepthToSpace(Value x, int64_t block, BlockOrder order) {
  RequireBlocks(x, block);
  const Shape in = x.shape();
  const int64_t channels = in[3] / CheckedMul(block, block);
  const Value blocks =
      order == BlockOrder::kPixelsOutermost
          ? Transpose(Reshape(x, {in[0], in[1], in[2], block, block, channels}), {0, 1, 3, 2, 4, 5})
          : Transpose(Reshape(x, {in[0], in[1], in[2], channels, block, block}),
                      {0, 1, 4, 2, 5, 3});
  return Reshape(blocks, {in[0], CheckedMul(in[1], block), CheckedMul(in[2], block), channels});
}

Value Iota(Graph& graph, int64_t count) {
  // Computed, since a table would take as much memory as a file merely asks for.
  const Value ones = Broadcast(graph.AddConstant(Array({1}, std::vector<int64_t>{1})), {count});
  return CumSum(ones, 0, /*exclusive=*/true);
}

Value IotaAlong(Graph& graph, int64_t count, int axis, int rank) {
  return AlongAxis(Iota(graph, count), NormalizeAxis(axis, rank), rank);
}

Value OneHot(Value indices, int64_t depth, int64_t axis, Value on, Value off) {
  const int rank = indices.rank() + 1;
  const Value classes = IotaAlong(indices.graph(), depth, NormalizeAxis(axis, rank), rank);
  return Select(Equal(Unsqueeze(Cast(indices, DType::kInt64), {axis}), classes), on, off);
}

Value ReverseSequences(Value x, Value lengths, int64_t time_axis, int64_t batch_axis) {
  const int time = NormalizeAxis(time_axis, x.rank());
  const Value steps = IotaAlong(x.graph(), x.dim(time), time, x.rank());
  const Value ends =
      AlongAxis(Cast(lengths, DType::kInt64), NormalizeAxis(batch_axis, x.rank()), x.rank());
  const Value sources = Select(Less(steps, ends), ends - steps + -1.0, steps);
  return GatherElements(x, Broadcast(sources, x.shape()), time);
}

}  // namespace snugfit
