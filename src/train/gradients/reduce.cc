#include "graph/ops/reduce.h"

#include "graph/ops/elementwise.h"
#include "graph/ops/movement.h"
#include "graph/ops/normalize.h"
#include "graph/ops/softmax.h"
#include "train/gradients/factors.h"
#include "train/gradients/rules.h"

namespace snugfit {
namespace {

// Equal winners share the gradient evenly.
Value ExtremeGradient(op::Reduce reduce, const Backward& node) {
  const Value wins = Cast(Equal(node.inputs[0], node.outputs[0]), node.dy.dtype());
  reduce.kind = ReduceKind::kSum;
  return wins * (node.dy / node.graph.ApplyOne(reduce, {wins}));
}

Value ProductGradient(op::Reduce reduce, const Backward& node) {
  const Factors factors = SplitZeros(node.inputs[0]);
  const Value product = node.graph.ApplyOne(reduce, {factors.nonzero});
  reduce.kind = ReduceKind::kSum;
  return node.dy *
         ProductOfOthers(factors, {product, node.graph.ApplyOne(reduce, {factors.zeros})});
}

void ReduceGradient(const op::Reduce& reduce, Backward& node) {
  const Shape shape = node.inputs[0].shape();
  const auto count = static_cast<double>(
      ElementCount(std::span(shape).subspan(reduce.first, reduce.last - reduce.first)));
  switch (reduce.kind) {
    case ReduceKind::kSum:
      return node.Give(0, Broadcast(node.dy, shape));
    case ReduceKind::kMean:
      return node.Give(0, Broadcast(node.dy * (1 / count), shape));
    case ReduceKind::kMax:
    case ReduceKind::kMin:
      return node.Give(0, ExtremeGradient(reduce, node));
    case ReduceKind::kProd:
      return node.Give(0, ProductGradient(reduce, node));
  }
}

void CumSumGradient(const op::CumSum& sum, Backward& node) {
  node.Give(0, CumSum(node.dy, sum.axis, sum.exclusive, !sum.reverse));
}

void NormalizeGradient(const op::Normalize& normalize, Backward& node) {
  Values operands = {node.dy, node.inputs[0]};
  if (node.inputs.size() > 1) operands.push_back(node.inputs[1]);
  const op::NormalizeGrad gradient{normalize, node.Wants(1) || node.Wants(2)};
  node.GiveWanted(node.graph.Apply(gradient, operands));
}

void SoftmaxGradient(const op::Softmax& softmax, Backward& node) {
  node.Give(0, node.graph.ApplyOne(op::SoftmaxGrad{softmax}, {node.dy, node.outputs[0]}));
}

void CrossEntropyGradient(const op::CrossEntropy& /*loss*/, Backward& node) {
  node.Give(0,
            node.graph.ApplyOne(op::CrossEntropyGrad{}, {node.inputs[0], node.inputs[1], node.dy}));
}

}  // namespace

void AddReduceGradients(GradientRules& rules) {
  rules.Add(ReduceGradient, CumSumGradient, NormalizeGradient, SoftmaxGradient,
            CrossEntropyGradient);
}

}  // namespace snugfit
