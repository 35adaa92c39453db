#include "graph/ops/top_k.h"

#include "base/fail.h"
#include "graph/ops/checks.h"
#include "graph/ops/elementwise.h"
#include "graph/ops/indexing.h"
#include "graph/ops/movement.h"

namespace snugfit {

Types op::TopK::Infer(const Types& inputs) const {
  RequireInputs(inputs, 1, 1);
  RequireDomain(inputs, Domain::kNumbersAndBool);
  RequireRankAtLeast(inputs[0], 1);
  Shape shape = inputs[0].shape;
  if (k < 0 || k > shape.back()) Reject("{} elements cannot be picked from {}", k, shape.back());
  shape.back() = k;
  return {{DType::kInt64, shape}};
}

TopElements TopK(Extreme extreme, Value x, int64_t k, int64_t axis) {
  const Value rows = MoveAxis(x, axis, -1);
  const Value indices = x.graph().ApplyOne(op::TopK{extreme, k}, {rows});
  return {MoveAxis(Gather(rows, indices, -1, x.rank() - 1), -1, axis), MoveAxis(indices, -1, axis)};
}

Value ArgReduce(Extreme extreme, Value x, int64_t axis, bool keep_axis, bool last_of_equals) {
  const int along = NormalizeAxis(axis, x.rank());
  if (last_of_equals) {
    return static_cast<double>(x.dim(along) - 1) -
           ArgReduce(extreme, Reverse(x, along), along, keep_axis);
  }
  const Value indices = TopK(extreme, x, 1, along).indices;
  Shape shape = indices.shape();
  if (!keep_axis) shape.erase(shape.begin() + along);
  return Reshape(indices, shape);
}

}  // namespace snugfit
