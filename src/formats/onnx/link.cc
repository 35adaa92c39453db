#include "formats/onnx/link.h"

#include <set>
#include <unordered_map>

#include "base/fail.h"

namespace snugfit::onnx {
namespace {

class Linker {
 public:
  explicit Linker(Model& model)
      : model_(model),
        scopes_(model.graphs.size()),
        followers_(model.nodes.size()),
        waits_(model.nodes.size()) {}

  void Link() {
    // A subgraph comes after the graph around it.
    for (int graph = 0; graph < std::ssize(model_.graphs); ++graph) {
      RequireShallow(graph);
      DefineAll(graph);
      ResolveAll(graph);
    }
    for (StoredGraph& graph : model_.graphs) Sort(graph.nodes);
  }

 private:
  void RequireShallow(int graph) const {
    for (int depth = 0; model_.graphs[graph].owner != kNone; ++depth) {
      if (depth == kMaxNesting) Reject("subgraphs are nested more than {} deep", kMaxNesting);
      graph = model_.nodes[model_.graphs[graph].owner].graph;
    }
  }

  int Define(const std::string& name, int graph, int producer = kNone) {
    const int variable = static_cast<int>(model_.variables.size());
    if (!scopes_[graph].emplace(name, variable).second) Reject("'{}' is defined twice", name);
    model_.variables.push_back({name, graph, producer});
    return variable;
  }

  void Attach(int tensor, int variable) {
    model_.tensors[tensor].variable = variable;
    model_.variables[variable].tensor = tensor;
  }

  void DefineAll(int index) {
    StoredGraph& graph = model_.graphs[index];
    for (Declaration& input : graph.inputs) input.variable = Define(input.name, index);
    for (const int tensor : graph.initializers) {
      const std::string& name = model_.tensors[tensor].name;
      const auto input = scopes_[index].find(name);
      Attach(tensor, input != scopes_[index].end() ? input->second : Define(name, index));
    }
    for (const int node : graph.nodes) {
      StoredNode& stored = model_.nodes[node];
      for (Reference& output : stored.outputs) {
        if (!output.name.empty()) output.variable = Define(output.name, index, node);
      }
      const Attribute* value = FindAttribute(stored.attributes, "value");
      if (stored.op == "Constant" && value != nullptr && value->tensor != kNone &&
          !stored.outputs.empty() && stored.outputs[0].variable != kNone) {
        Attach(value->tensor, stored.outputs[0].variable);
      }
    }
  }

  void ResolveAll(int index) {
    StoredGraph& graph = model_.graphs[index];
    for (const int node : graph.nodes) {
      int slot = 0;
      for (Reference& input : model_.nodes[node].inputs) {
        if (!input.name.empty()) Resolve(input, index, node).uses.push_back({node, slot});
        ++slot;
      }
    }
    for (Declaration& output : graph.outputs) Resolve(output, index, kNone).is_output = true;
    for (Declaration& note : graph.notes) {
      if (scopes_[index].contains(note.name)) note.variable = scopes_[index][note.name];
    }
  }

  // Looks outward from `graph`. What a subgraph reads, the node that holds it waits for.
  Variable& Resolve(Reference& reference, int graph, int reader) {
    while (!scopes_[graph].contains(reference.name)) {
      reader = model_.graphs[graph].owner;
      if (reader == kNone) Reject("'{}' is used, but nothing defines it", reference.name);
      graph = model_.nodes[reader].graph;
    }
    reference.variable = scopes_[graph][reference.name];
    Variable& variable = model_.variables[reference.variable];
    if (variable.producer != kNone && reader != kNone) {
      followers_[variable.producer].push_back(reader);
      ++waits_[reader];
    }
    return variable;
  }

  // The earliest node that is ready goes next, so an order that works is kept.
  void Sort(std::vector<int>& nodes) {
    std::set<int> ready;
    for (const int node : nodes) {
      if (waits_[node] == 0) ready.insert(node);
    }
    std::vector<int> sorted;
    while (!ready.empty()) {
      sorted.push_back(ready.extract(ready.begin()).value());
      for (const int follower : followers_[sorted.back()]) {
        if (--waits_[follower] == 0) ready.insert(follower);
      }
    }
    for (const int node : nodes) {
      if (waits_[node] > 0) Reject("{} depends on a cycle of nodes", model_.DescribeNode(node));
    }
    nodes = std::move(sorted);
  }

  Model& model_;
  std::vector<std::unordered_map<std::string, int>> scopes_;  // by graph
  std::vector<std::vector<int>> followers_;                   // by node
  std::vector<int> waits_;                                    // by node
};

}  // namespace

void Link(Model& model) { Linker(model).Link(); }

}  // namespace snugfit::onnx
