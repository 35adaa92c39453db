#include "graph/ops/conv.h"
#include "graph/ops/movement.h"
#include "graph/ops/pool.h"
#include "graph/ops/reduce.h"
#include "train/gradients/rules.h"

namespace snugfit {
namespace {

// The weights come first: x can then go before dx arrives.
void ConvGradient(const op::Conv& conv, Backward& node) {
  const Value x = node.inputs[0];
  if (node.Wants(1)) {
    const Values gradients =
        node.graph.Apply(op::ConvWeightGrad{conv, node.Wants(2)}, {x, node.dy});
    node.Give(1, gradients[0]);
    if (node.Wants(2)) node.Give(2, gradients[1]);
  } else if (node.Wants(2)) {
    const Value rows = Reshape(node.dy, {-1, node.dy.dim(-1)});
    node.Give(2, Reduce(ReduceKind::kSum, rows, {0}, /*keep_axes=*/false));
  }
  if (node.Wants(0)) {
    op::ConvInputGrad gradient{conv};
    if (!conv.dense) gradient.input_size = {x.dim(-3), x.dim(-2)};
    node.Give(0, node.graph.ApplyOne(gradient, {node.dy, node.inputs[1]}));
  }
}

// A transposed convolution is the adjoint of a convolution, so input and output swap places.
void TransposedConvGradient(const op::ConvInputGrad& op, Backward& node) {
  if (node.Wants(1)) {
    node.Give(1, node.graph.ApplyOne(op::ConvWeightGrad{op.conv}, {node.dy, node.inputs[0]}));
  }
  if (node.Wants(0)) node.Give(0, node.graph.ApplyOne(op.conv, {node.dy, node.inputs[1]}));
}

void PoolGradient(const op::Pool& pool, Backward& node) {
  Values operands = {node.dy};
  if (pool.kind == PoolKind::kMax)
    operands.push_back(node.Save(op::PoolWinners{pool}, node.inputs));
  node.Give(0, node.graph.ApplyOne(op::PoolGrad{pool, node.inputs[0].shape()}, operands));
}

}  // namespace

void AddWindowGradients(GradientRules& rules) {
  rules.Add(ConvGradient, TransposedConvGradient, PoolGradient);
}

}  // namespace snugfit
