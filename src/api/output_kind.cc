#include "api/output_kind.h"

#include <array>

#include "api/import.h"
#include "base/fail.h"
#include "graph/ops/elementwise.h"
#include "graph/ops/normalize.h"
#include "graph/ops/softmax.h"
#include "graph/rewrite.h"

namespace snugfit {
namespace {

// What follows a hidden layer, and never a classifier.
bool IsHiddenActivation(const Op& op) {
  using enum UnaryKind;
  static constexpr std::array kKinds = {kTanh, kHardSwish, kSilu, kGelu, kGeluTanh};
  const auto* unary = op.As<op::Unary>();
  const auto* binary = op.As<op::Binary>();
  const auto* clamp = op.As<op::Clamp>();
  return (unary != nullptr && std::ranges::contains(kKinds, unary->kind)) ||
         (binary != nullptr && binary->kind == BinaryKind::kPRelu) ||
         (clamp != nullptr && clamp->low == 0) || op.As<op::Normalize>() != nullptr;
}

}  // namespace

Graph ImportFirstOutput(const Model& model, const InputShapes& shapes) {
  if (model.outputs().empty()) Reject("the model has no output");
  Graph graph = ImportInFloat(model, shapes);
  graph.outputs.resize(1);
  Prune(graph);
  return graph;
}

// Scores may be pooled or rearranged on their way out. A backbone's last layer is followed by an
// activation, a normalisation or a residual.
OutputKind KindOfOutput(const Graph& graph) {
  using enum OutputKind;
  const std::vector<bool> varies = DependsOnInputs(graph);
  const auto is_data = [&](TensorId id) { return varies[id]; };
  for (TensorId id = graph.outputs[0]; varies[id] && graph.tensors[id].producer >= 0;) {
    const Node& node = graph.nodes[graph.tensors[id].producer];
    if (const auto* conv = node.op.As<op::Conv>()) return IsDenseLayer(*conv) ? kLogits : kFeatures;
    if (const auto* softmax = node.op.As<op::Softmax>())
      return softmax->log ? kLogits : kProbabilities;
    const auto* unary = node.op.As<op::Unary>();
    if (unary != nullptr && unary->kind == UnaryKind::kSigmoid) return kProbabilities;
    if (IsHiddenActivation(node.op) || std::ranges::count_if(node.inputs, is_data) != 1) break;
    id = *std::ranges::find_if(node.inputs, is_data);
  }
  return kFeatures;
}

bool IsDenseLayer(const op::Conv& conv) {
  return conv.groups == 1 && conv.window[0].size * conv.window[1].size == 1;
}

}  // namespace snugfit
