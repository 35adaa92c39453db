#include "graph/ops/elementwise.h"

#include "graph/ops/reduce.h"
#include "train/gradients/rules.h"

namespace snugfit {
namespace {

void UnaryGradient(const op::Unary& unary, Backward& node) {
  if (unary.kind == UnaryKind::kNeg) return node.Give(0, -node.dy);
  const op::UnaryGrad gradient{unary.kind};
  const Value at = gradient.ReadsOutput() ? node.outputs[0] : node.inputs[0];
  node.Give(0, node.graph.ApplyOne(gradient, {node.dy, at}));
}

void ClampGradient(const op::Clamp& clamp, Backward& node) {
  const Value mask = node.Save(op::ClampMask{clamp}, node.outputs);
  node.Give(0, node.graph.ApplyOne(op::ApplyMask{}, {node.dy, mask}));
}

// The gradient of operand `index`, in the shape of the output.
Value BroadcastGradient(BinaryKind kind, const Backward& node, size_t index) {
  switch (kind) {
    default:
      break;
    case BinaryKind::kSub:
      return index == 0 ? node.dy : -node.dy;
    case BinaryKind::kMul:
      return node.dy * node.inputs[1 - index];
  }
  return node.dy;
}

void BinaryGradient(const op::Binary& binary, Backward& node) {
  for (size_t index = 0; index < 2; ++index) {
    if (!node.Wants(index)) continue;
    node.Give(index,
              SumTo(BroadcastGradient(binary.kind, node, index), node.inputs[index].shape()));
  }
}

void CastGradient(const op::Cast& /*cast*/, Backward& node) {
  node.Give(0, Cast(node.dy, node.inputs[0].dtype()));
}

}  // namespace

void AddElementwiseGradients(GradientRules& rules) {
  rules.Add(UnaryGradient, ClampGradient, BinaryGradient, CastGradient);
}

}  // namespace snugfit
