#include "train/autodiff.h"

#include "base/fail.h"
#include "base/text.h"
#include "graph/ops/elementwise.h"
#include "train/gradients/rules.h"

namespace snugfit {
namespace {

// The float tensors that lie on a path from a source to a result.
std::vector<bool> OnPath(const Graph& graph, const std::vector<TensorId>& results,
                         const std::vector<TensorId>& sources) {
  std::vector<bool> varies(graph.tensors.size());
  for (const TensorId source : sources) varies[source] = true;
  for (const Node& node : graph.nodes) {
    if (std::ranges::none_of(node.inputs, [&](TensorId id) { return varies[id]; })) continue;
    for (const TensorId id : node.outputs) varies[id] = IsFloat(graph.tensors[id].type.dtype);
  }
  std::vector<bool> on_path(graph.tensors.size());
  for (const TensorId result : results) on_path[result] = varies[result];
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    if (std::ranges::none_of(node->outputs, [&](TensorId id) { return on_path[id]; })) continue;
    for (const TensorId id : node->inputs) on_path[id] = varies[id];
  }
  return on_path;
}

// Adds `part` to the gradient gathered so far. A reader runs backward before the node that it
// reads from, so each gradient is complete when its producer's turn comes.
void Contribute(std::optional<Value>& gradient, Value part) {
  if (!gradient) {
    gradient = part;
    return;
  }
  Role& role = part.graph().tensors[gradient->id()].role;
  if (role == Role::kBackProp) role = Role::kDisposable;
  gradient = *gradient + part;
}

}  // namespace

std::vector<std::string> MissingGradients(const Graph& graph, const std::vector<TensorId>& results,
                                          const std::vector<TensorId>& sources) {
  const std::vector<bool> on_path = OnPath(graph, results, sources);
  std::vector<std::string> missing;
  for (const Node& node : graph.nodes) {
    if (std::ranges::any_of(node.outputs, [&](TensorId id) { return on_path[id]; }) &&
        AllGradientRules().Find(node.op) == nullptr) {
      missing.push_back(Describe(node.op, node.origin) + " has no gradient");
    }
  }
  return missing;
}

std::map<TensorId, Value> Differentiate(Value result, Value seed,
                                        const std::vector<TensorId>& sources) {
  Graph& graph = result.graph();
  if (const auto missing = MissingGradients(graph, {result.id()}, sources); !missing.empty()) {
    Reject("the model cannot train: {}", Join(missing, "; "));
  }
  const std::vector<bool> on_path = OnPath(graph, {result.id()}, sources);
  std::vector<std::optional<Value>> gradients(graph.tensors.size());
  if (on_path[result.id()]) gradients[result.id()] = seed;

  graph.current_role = Role::kBackProp;
  for (auto index = std::ssize(graph.nodes) - 1; index >= 0; --index) {
    const Node node = graph.nodes[index];  // a copy, as rules append to the graph
    const std::optional<Value> dy =
        node.outputs.empty() ? std::nullopt : gradients[node.outputs[0]];
    if (!dy) continue;
    Backward backward{graph, graph.values(node.inputs), graph.values(node.outputs), *dy};
    for (const TensorId input : node.inputs) backward.wanted.push_back(on_path[input]);
    backward.gradients.resize(node.inputs.size());
    graph.current_origin = node.origin;
    (*AllGradientRules().Find(node.op))(node.op, backward);
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      const std::optional<Value>& part = backward.gradients[i];
      if (!part) continue;
      Ensure(part->type() == backward.inputs[i].type(), "a gradient has the type of its tensor");
      Contribute(gradients[node.inputs[i]], *part);
    }
  }
  graph.current_origin = {};
  graph.current_role = Role::kActivation;

  std::map<TensorId, Value> of_sources;
  for (const TensorId source : sources) {
    if (const std::optional<Value>& gradient = gradients[source]) {
      of_sources.emplace(source, *gradient);
    }
  }
  return of_sources;
}

}  // namespace snugfit
