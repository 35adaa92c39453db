#include "graph/ops/matmul.h"

#include "base/fail.h"
#include "graph/ops/checks.h"
#include "graph/ops/movement.h"

namespace snugfit {
namespace {

Value DropAxis(Value x, int from_end) {
  Shape shape = x.shape();
  shape.erase(shape.end() - from_end);
  return Reshape(x, shape);
}

}  // namespace

Types op::MatMul::Infer(const Types& inputs) const {
  RequireInputs(inputs, 2, 2);
  RequireDomain(inputs, Domain::kNumbers);
  RequireOneRank(inputs);
  RequireRankAtLeast(inputs[0], 2);
  Shape a = inputs[0].shape;
  Shape b = inputs[1].shape;
  const int rows = inputs[0].rank() - 2;
  const int columns = rows + 1;
  if (transpose_a) std::swap(a[rows], a[columns]);
  if (transpose_b) std::swap(b[rows], b[columns]);
  if (a[columns] != b[rows]) {
    Reject("{} has {} columns, but {} has {} rows", ToString(a), a[columns], ToString(b), b[rows]);
  }
  a[columns] = b[rows] = 1;
  return {{inputs[0].dtype, BroadcastShapes(a, b)}};
}

Value MatMul(Value a, Value b, bool transpose_a, bool transpose_b) {
  RequireRankAtLeast(a.type(), 1);
  RequireRankAtLeast(b.type(), 1);
  if (b.rank() == 1) return DropAxis(MatMul(a, WithRank(b, 2), transpose_a, true), 1);
  if (a.rank() == 1) return DropAxis(MatMul(WithRank(a, 2), b, false, transpose_b), 2);
  const int rank = std::max(a.rank(), b.rank());
  return a.graph().ApplyOne(op::MatMul{transpose_a, transpose_b},
                            {WithRank(a, rank), WithRank(b, rank)});
}

}  // namespace snugfit
