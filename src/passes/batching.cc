#include "passes/batching.h"

#include <numeric>

#include "graph/ops/movement.h"
#include "graph/rewrite.h"
#include "passes/batching_rules.h"

namespace snugfit {
namespace {

// Right for every operator, at the price of a node for each sample.
Values ApplyToEachSample(const Op& op, const BatchedNode& node) {
  std::vector<Values> samples_of_output;
  for (int64_t sample = 0; sample < node.batch; ++sample) {
    Values inputs = node.inputs;
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (!node.is_batched[i]) continue;
      const Shape shape = inputs[i].shape();
      inputs[i] = Reshape(Slice(inputs[i], 0, {sample, 1}), {shape.begin() + 1, shape.end()});
    }
    const Values outputs = node.graph.Apply(op, inputs);
    samples_of_output.resize(outputs.size());
    for (size_t i = 0; i < outputs.size(); ++i) {
      samples_of_output[i].push_back(WithRank(outputs[i], outputs[i].rank() + 1));
    }
  }
  Values outputs;
  for (const Values& samples : samples_of_output) outputs.push_back(Concat(samples, 0));
  return outputs;
}

Values ApplyBatched(const Op& op, const BatchedNode& node) {
  const auto* rule = AllBatchingRules().Find(op);
  Values outputs = rule != nullptr ? (*rule)(op, node) : Values{};
  return outputs.empty() ? ApplyToEachSample(op, node) : outputs;
}

}  // namespace

Graph AddBatchAxis(const Graph& graph, int64_t batch) {
  Graph result;
  result.tensors = graph.tensors;
  result.inputs = graph.inputs;
  std::vector<bool> is_batched(graph.tensors.size());
  std::vector<TensorId> renamed(graph.tensors.size());
  std::iota(renamed.begin(), renamed.end(), 0);
  for (const TensorId input : graph.inputs) {
    Shape& shape = result.tensors[input].type.shape;
    shape.insert(shape.begin(), batch);
    is_batched[input] = true;
  }
  const auto operands = [&](const std::vector<TensorId>& ids) {
    BatchedNode node{result, batch};
    for (const TensorId id : ids) {
      node.inputs.push_back(result.value(renamed[id]));
      node.is_batched.push_back(is_batched[id]);
    }
    return node;
  };

  for (const Node& node : graph.nodes) {
    result.current_origin = node.origin;
    const BatchedNode batched = operands(node.inputs);
    const bool any = std::ranges::contains(batched.is_batched, true);
    const Values outputs =
        any ? ApplyBatched(node.op, batched) : result.Apply(node.op, batched.inputs);
    for (size_t i = 0; i < outputs.size(); ++i) {
      result.tensors[node.outputs[i]] = {};
      renamed[node.outputs[i]] = outputs[i].id();
      is_batched[node.outputs[i]] = any;
    }
  }
  result.current_origin = {};
  const BatchedNode outputs = operands(graph.outputs);
  for (int i = 0; i < std::ssize(graph.outputs); ++i) {
    result.outputs.push_back(outputs.Expanded(i).id());
  }
  Prune(result);
  return result;
}

}  // namespace snugfit
