#pragma once

#include "graph/graph.h"

namespace snugfit {
namespace op {

// (a [..., M, K], b [..., K, N]) -> [..., M, N], for floats and integers. The operands have one
// rank, and leading axes of size 1 broadcast. A transposed operand has its last two axes swapped.
struct MatMul {
  bool transpose_a = false;
  bool transpose_b = false;

  std::string Name() const { return "matmul"; }
  Types Infer(const Types& inputs) const;
};

}  // namespace op

// As NumPy's matmul: leading axes broadcast, and a vector is a row as `a` and a column as `b`,
// with that axis dropped from the result. Simplify() turns a product with a constant matrix into a
// dense layer, and softmax(q k' * scale + mask) v into one attention node.
Value MatMul(Value a, Value b, bool transpose_a = false, bool transpose_b = false);

}  // namespace snugfit
