#include "train/weights.h"

#include <map>

#include "graph/ops/conv.h"
#include "graph/ops/elementwise.h"
#include "graph/ops/indexing.h"
#include "graph/ops/matmul.h"
#include "graph/ops/normalize.h"
#include "train/filter_banks.h"
#include "train/loose_weights.h"
#include "train/stored_values.h"

namespace snugfit {
namespace {

bool IsFloatInFile(const Tensor& tensor) {
  return tensor.parameter && tensor.parameter->origin != Parameter::kNotInFile &&
         IsFloat(tensor.parameter->stored.dtype);
}

// What a constant is if it arrives at this input.
WeightKind KindOfSlot(const Graph& graph, const Node& node, size_t input) {
  using enum WeightKind;
  const Op& op = node.op;
  if (op.As<op::Conv>() != nullptr || op.As<op::ConvInputGrad>() != nullptr) {
    return input == 0 ? kNone : input == 1 ? kMatrix : kBias;
  }
  if (op.As<op::MatMul>() != nullptr) return kMatrix;
  if (op.As<op::Normalize>() != nullptr) return input == 0 ? kNone : kNormalization;
  if (const auto* gather = op.As<op::Gather>()) {
    const bool is_table = graph.tensors[node.inputs[0]].type.rank() == 2 && gather->axis == 0;
    return input == 0 && is_table ? kEmbedding : kNone;
  }
  const auto* binary = op.As<op::Binary>();
  return binary != nullptr && binary->kind == BinaryKind::kPRelu && input == 1 ? kSlope : kNone;
}

void MarkSlots(Graph& graph) {
  for (const Node& node : graph.nodes) {
    for (size_t input = 0; input < node.inputs.size(); ++input) {
      const WeightKind kind = KindOfSlot(graph, node, input);
      if (kind != WeightKind::kNone) MarkWeight(graph.value(node.inputs[input]), kind);
    }
  }
  MarkLooseWeights(graph);
}

bool IsUniform(const Parameter& parameter) {
  std::optional<float> first;
  return AllStoredValues(
      parameter, [&](float value) { return value == first.emplace(first.value_or(value)); });
}

// The readers of a constant, grouped by the copy that they should share. Weights that were learned
// are equal only if they are meant to be one, as an embedding and an output matrix can be; what is
// still at its initial zeros or ones was merged by chance. A bias goes with its layer's weights.
std::vector<std::vector<int>> GroupReaders(const Graph& graph, TensorId id,
                                           const std::vector<int>& readers) {
  const Parameter& parameter = *graph.tensors[id].parameter;
  const auto is_layer = [&](int reader) {
    return graph.nodes[reader].op.As<op::Conv>() != nullptr;
  };
  const bool follows_weights =
      parameter.kind == WeightKind::kBias && std::ranges::any_of(readers, is_layer);
  if (!follows_weights && !IsUniform(parameter)) return {readers};
  std::vector<std::vector<int>> groups;
  std::map<int, size_t> group_of_origin;
  std::map<TensorId, size_t> group_of_weights;
  for (const int reader : readers) {
    const Node& node = graph.nodes[reader];
    size_t group = groups.size();
    if (node.op.As<op::Conv>() != nullptr && node.inputs[1] != id &&
        !group_of_origin.contains(node.origin.index)) {
      group = group_of_weights.emplace(node.inputs[1], group).first->second;
    }
    group = group_of_origin.emplace(node.origin.index, group).first->second;
    groups.resize(std::max(groups.size(), group + 1));
    groups[group].push_back(reader);
  }
  return groups;
}

// The copies get `hint` as their kind, until their own slots tell.
void Untie(Graph& graph, TensorId id, const std::vector<int>& readers, WeightKind hint) {
  const std::vector<std::vector<int>> groups = GroupReaders(graph, id, readers);
  if (groups.size() < 2) return;
  for (const std::vector<int>& group : groups) {
    Tensor copy = graph.tensors[id];
    Parameter& parameter = *copy.parameter;
    parameter.kind = hint;
    for (const int reader : group) {
      std::ranges::replace(graph.nodes[reader].inputs, id, std::ssize(graph.tensors));
      const int origin = graph.nodes[reader].origin.ReaderOf(id);
      if (!std::ranges::contains(parameter.readers, origin)) parameter.readers.push_back(origin);
    }
    copy.name = parameter.name += "#" + std::to_string(parameter.readers[0]);
    graph.AddTensor(std::move(copy));
  }
}

}  // namespace

void IdentifyWeights(Graph& graph) {
  std::vector<WeightKind> hints;
  hints.reserve(graph.tensors.size());
  for (const Tensor& tensor : graph.tensors) {
    hints.push_back(tensor.parameter ? tensor.parameter->kind : WeightKind::kNone);
  }
  MarkSlots(graph);
  const std::vector<std::vector<int>> readers = graph.Readers();
  for (const bool biases : {false, true}) {
    for (TensorId id = 0; id < std::ssize(readers); ++id) {
      if (readers[id].size() < 2 || !IsFloatInFile(graph.tensors[id])) continue;
      const WeightKind kind = graph.tensors[id].parameter->kind;
      if (kind != WeightKind::kNone && (kind == WeightKind::kBias) == biases) {
        Untie(graph, id, readers[id], hints[id]);
      }
    }
  }
  MarkSlots(graph);
  FreezeFilterBanks(graph);
}

std::vector<Layer> LayersWithConstants(const Graph& graph) {
  std::vector<Layer> layers;
  std::map<int, size_t> layer_of_origin;
  std::vector<bool> seen(graph.tensors.size());
  for (const Node& node : graph.nodes) {
    for (const TensorId id : node.inputs) {
      if (seen[id] || !IsFloatInFile(graph.tensors[id])) continue;
      seen[id] = true;
      const auto [layer, is_new] = layer_of_origin.emplace(node.origin.index, layers.size());
      if (is_new) layers.push_back({node.origin});
      layers[layer->second].constants.push_back(id);
    }
  }
  return layers;
}

}  // namespace snugfit
