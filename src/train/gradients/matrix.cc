#include "graph/ops/attention.h"
#include "graph/ops/elementwise.h"
#include "graph/ops/matmul.h"
#include "graph/ops/reduce.h"
#include "graph/ops/softmax.h"
#include "train/gradients/rules.h"

namespace snugfit {
namespace {

// For y = a b: da = dy b' and db = a' dy. A transposed operand gets the transpose of that.
void MatMulGradient(const op::MatMul& product, Backward& node) {
  const Value a = node.inputs[0];
  const Value b = node.inputs[1];
  const Value dy = node.dy;
  const auto [transpose_a, transpose_b] = product;
  if (node.Wants(0)) {
    const Value da =
        transpose_a ? MatMul(b, dy, transpose_b, true) : MatMul(dy, b, false, !transpose_b);
    node.Give(0, SumTo(da, a.shape()));
  }
  if (node.Wants(1)) {
    const Value db =
        transpose_b ? MatMul(dy, a, true, transpose_a) : MatMul(a, dy, !transpose_a, false);
    node.Give(1, SumTo(db, b.shape()));
  }
}

// A learnt mask, like a table of position biases, does need the scores in full.
Value MaskGradient(const op::Attention& attention, const Backward& node) {
  const auto pairs = [](Value rows, Value columns) {
    return MatMul(SwapHeadsAndPositions(rows), SwapHeadsAndPositions(columns), false, true);
  };
  const Value mask = node.inputs[3];
  Value weights = Softmax(pairs(node.inputs[0], node.inputs[1]) * attention.scale + mask);
  if (attention.zero_nan_rows) weights = Select(IsNan(weights), Scalar(weights, 0), weights);
  return SumTo(node.graph.ApplyOne(op::SoftmaxGrad{}, {pairs(node.dy, node.inputs[2]), weights}),
               mask.shape());
}

void AttentionGradient(const op::Attention& attention, Backward& node) {
  Values operands = node.inputs;
  operands.insert(operands.begin(), node.dy);
  node.GiveWanted(node.graph.Apply(op::AttentionGrad{attention}, operands));
  if (node.Wants(3)) node.Give(3, MaskGradient(attention, node));
}

}  // namespace

void AddMatrixGradients(GradientRules& rules) { rules.Add(MatMulGradient, AttentionGradient); }

}  // namespace snugfit
