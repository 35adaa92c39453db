#include "train/frozen_front.h"

#include <set>

#include "graph/ops/conv.h"
#include "graph/ops/remember.h"
#include "graph/rewrite.h"

namespace snugfit {
namespace {

// Slow storage reads a byte in about the time of this many multiply-adds.
constexpr double kLeastMultiplyAddsPerByte = 32;

double MultiplyAdds(const Graph& graph, const Node& node) {
  if (node.op.As<op::Conv>() == nullptr) return 0;
  const TensorType& weights = graph.tensors[node.inputs[1]].type;
  return static_cast<double>(graph.tensors[node.outputs[0]].type.elements()) *
         static_cast<double>(ElementCount(std::span(weights.shape).subspan(1)));
}

// Empty unless it is worth keeping.
std::set<TensorId> FindFrontier(const Graph& graph) {
  const std::vector<bool> per_sample = DependsOnInputs(graph);
  std::vector<bool> changes(graph.tensors.size());
  std::vector<bool> costly(graph.tensors.size());  // frozen, and behind a layer
  for (size_t id = 0; id < changes.size(); ++id) {
    changes[id] = graph.tensors[id].kind == TensorKind::kTrainable;
  }
  std::set<TensorId> frontier;
  double multiply_adds = 0;
  for (const Node& node : graph.nodes) {
    const auto is_costly = [&](TensorId id) { return costly[id]; };
    if (std::ranges::any_of(node.inputs, [&](TensorId id) { return changes[id]; })) {
      std::ranges::copy_if(node.inputs, std::inserter(frontier, frontier.end()), is_costly);
      for (const TensorId output : node.outputs) changes[output] = true;
    } else if (per_sample[node.outputs[0]]) {
      const double own = MultiplyAdds(graph, node);
      multiply_adds += own;
      const bool is_behind_layer = own > 0 || std::ranges::any_of(node.inputs, is_costly);
      for (const TensorId output : node.outputs) costly[output] = is_behind_layer;
    }
  }
  double bytes = 0;
  for (const TensorId id : frontier) bytes += static_cast<double>(graph.tensors[id].type.bytes());
  if (multiply_adds < kLeastMultiplyAddsPerByte * bytes) frontier.clear();
  return frontier;
}

}  // namespace

std::vector<int64_t> RememberFrozenFront(Graph& graph) {
  const std::set<TensorId> frontier = FindFrontier(graph);
  std::vector<int64_t> bytes;
  if (frontier.empty()) return bytes;
  RewriteNodes(graph, [&](const Node& node, const Values& inputs) -> std::optional<Values> {
    if (std::ranges::none_of(node.outputs, [&](TensorId id) { return frontier.contains(id); })) {
      return std::nullopt;
    }
    Values outputs = graph.Apply(node.op, inputs);
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (!frontier.contains(node.outputs[i])) continue;
      outputs[i] = graph.ApplyOne(op::Remember{static_cast<int>(bytes.size())}, {outputs[i]});
      bytes.push_back(outputs[i].type().bytes());
    }
    return outputs;
  });
  return bytes;
}

}  // namespace snugfit
