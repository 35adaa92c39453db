#include "graph/ops/reduce.h"

#include "graph/ops/elementwise.h"
#include "graph/ops/movement.h"
#include "graph/ops/softmax.h"
#include "train/gradients/rules.h"

namespace snugfit {
namespace {

void ReduceGradient(const op::Reduce& reduce, Backward& node) {
  const TensorType x = node.inputs[0].type();
  const auto count = static_cast<double>(
      ElementCount(std::span(x.shape).subspan(reduce.first, reduce.last - reduce.first)));
  node.Give(0, Broadcast(node.dy * (reduce.kind == ReduceKind::kMean ? 1 / count : 1), x.shape));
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
  rules.Add(ReduceGradient, SoftmaxGradient, CrossEntropyGradient);
}

}  // namespace snugfit
