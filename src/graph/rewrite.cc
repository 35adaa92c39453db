#include "graph/rewrite.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace snugfit {
namespace {

// A dead tensor keeps its slot, so that ids stay valid, but gives back its memory.
void Forget(Tensor& tensor) { tensor = Tensor{}; }

}  // namespace

void RewriteNodes(Graph& graph, const NodeRewrite& rewrite) {
  std::vector<TensorId> replacement(graph.tensors.size());
  std::iota(replacement.begin(), replacement.end(), 0);
  for (Node& node : std::exchange(graph.nodes, {})) {
    for (TensorId& input : node.inputs) input = replacement[input];
    graph.current_origin = node.origin;
    if (const std::optional<Values> outputs = rewrite(node, graph.values(node.inputs))) {
      for (size_t i = 0; i < node.outputs.size(); ++i) {
        replacement[node.outputs[i]] = (*outputs)[i].id();
        Forget(graph.tensors[node.outputs[i]]);
      }
    } else {
      for (const TensorId output : node.outputs) {
        graph.tensors[output].producer = static_cast<int>(graph.nodes.size());
      }
      graph.nodes.push_back(std::move(node));
    }
  }
  graph.current_origin = {};
  for (TensorId& output : graph.outputs) output = replacement[output];
  Prune(graph);
}

void Prune(Graph& graph) {
  std::vector<bool> needed(graph.tensors.size());
  for (const TensorId output : graph.outputs) needed[output] = true;
  const auto is_needed = [&](const Node& node) {
    return node.outputs.empty() ||
           std::ranges::any_of(node.outputs, [&](TensorId id) { return needed[id]; });
  };
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    if (!is_needed(*node)) continue;
    for (const TensorId input : node->inputs) needed[input] = true;
  }
  for (Node& node : std::exchange(graph.nodes, {})) {
    if (!is_needed(node)) {
      for (const TensorId output : node.outputs) Forget(graph.tensors[output]);
      continue;
    }
    for (const TensorId output : node.outputs) {
      graph.tensors[output].producer = static_cast<int>(graph.nodes.size());
    }
    graph.nodes.push_back(std::move(node));
  }
}

}  // namespace snugfit
