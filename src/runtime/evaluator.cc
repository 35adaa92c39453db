#include "runtime/evaluator.h"

#include <set>

#include "runtime/array_io.h"

namespace snugfit {

Array Evaluator::Evaluate(Value value) {
  const Graph& graph = value.graph();
  if (std::optional<Array> constant = ReadConstant(graph.tensors[value.id()])) {
    return std::move(*constant);
  }
  AdmitInput(graph, value.id());
  if (!known_.contains(value.id())) Compute(graph, value.id());
  const Known& known = known_.at(value.id());
  if (known.depends_on_inputs) guards_.push_back({value.id(), known.array});
  return known.array;
}

void Evaluator::AdmitInput(const Graph& graph, TensorId id) {
  if (graph.tensors[id].kind != TensorKind::kInput || known_.contains(id)) return;
  const auto position = std::ranges::find(graph.inputs, id) - graph.inputs.begin();
  const auto input = inputs_.find(static_cast<int>(position));
  if (input == inputs_.end()) {
    lacked_data_ = true;
    Fail(ErrorCode::kNeedsInput,
         "a shape or a loop depends on the data in input '{}'; such a model runs, but trains "
         "only if all samples share that input",
         graph.tensors[id].name);
  }
  known_.emplace(id, Known{Array(input->second), true});
}

// Runs the nodes that `id` still needs as a graph of their own, and remembers all their results:
// the next turn of a loop starts from them.
void Evaluator::Compute(const Graph& graph, TensorId id) {
  std::set<int> nodes;
  for (std::vector<TensorId> open = {id}; !open.empty();) {
    const TensorId next = open.back();
    open.pop_back();
    AdmitInput(graph, next);
    const int producer = graph.tensors[next].producer;
    if (known_.contains(next) || producer < 0 || !nodes.insert(producer).second) continue;
    open.insert(open.end(), graph.nodes[producer].inputs.begin(),
                graph.nodes[producer].inputs.end());
  }

  Graph part;
  std::vector<ArrayView> inputs;
  std::vector<TensorId> results;
  std::unordered_map<TensorId, Value> copies;
  std::unordered_map<TensorId, bool> depends;
  const auto copy_of = [&](TensorId tensor) {
    if (const auto copy = copies.find(tensor); copy != copies.end()) return copy->second;
    const auto known = known_.find(tensor);
    if (known == known_.end()) {
      return copies.emplace(tensor, part.AddTensor(graph.tensors[tensor])).first->second;
    }
    depends[tensor] = known->second.depends_on_inputs;
    inputs.push_back(known->second.array.view());
    return copies.emplace(tensor, part.AddInput("", inputs.back().type)).first->second;
  };
  for (const int index : nodes) {
    const Node& node = graph.nodes[index];
    Values operands;
    for (const TensorId input : node.inputs) operands.push_back(copy_of(input));
    const bool any =
        std::ranges::any_of(node.inputs, [&](TensorId input) { return depends[input]; });
    part.current_origin = node.origin;
    const Values outputs = part.Apply(node.op, operands);
    for (size_t i = 0; i < outputs.size(); ++i) {
      copies.emplace(node.outputs[i], outputs[i]);
      depends[node.outputs[i]] = any;
      results.push_back(node.outputs[i]);
    }
  }
  if (results.empty()) results.push_back(id);
  for (const TensorId result : results) part.outputs.push_back(copy_of(result).id());
  std::vector<Array> arrays = RunOnce(part, inputs);
  for (size_t i = 0; i < results.size(); ++i) {
    known_.emplace(results[i], Known{std::move(arrays[i]), depends[results[i]]});
  }
}

}  // namespace snugfit
