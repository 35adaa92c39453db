#include <array>

#include "api/import.h"
#include "formats/model_file.h"
#include "graph/quantized_tensors.h"
#include "snugfit/error.h"
#include "train/autodiff.h"
#include "train/selection.h"
#include "train/weights.h"

namespace snugfit {
namespace {

WeightSummary Summarize(const Parameter& parameter, const QuantizedTensors& quantized) {
  static constexpr std::array kKinds = {"fixed",     "matrix",        "bias",
                                        "embedding", "normalization", "slope"};
  const QuantizedTensor* integers = quantized.Find(parameter.origin);
  return {parameter.name, kKinds.at(static_cast<size_t>(parameter.kind)),
          integers != nullptr ? integers->type : parameter.stored,
          parameter.kind != WeightKind::kNone};
}

std::vector<LayerSummary> SummarizeLayers(const Graph& graph, const QuantizedTensors& quantized) {
  constexpr size_t kLongestList = 48;  // an unrolled recurrent layer has thousands of nodes
  std::map<int, LayerSummary> by_index;
  for (const Node& node : graph.nodes) {
    LayerSummary& layer = by_index[node.origin.index];
    layer.index = node.origin.index;
    layer.name = node.origin.name;
    layer.output = graph.tensors[node.outputs[0]].type;
    const std::string name = node.op.Name();
    if (layer.operations.size() < kLongestList && !layer.operations.contains(name)) {
      layer.operations += (layer.operations.empty() ? "" : ", ") + name;
    }
  }
  for (const Layer& layer : LayersWithConstants(graph)) {
    for (const TensorId id : layer.constants) {
      by_index[layer.origin.index].weights.push_back(
          Summarize(*graph.tensors[id].parameter, quantized));
    }
  }
  std::vector<LayerSummary> layers;
  layers.reserve(by_index.size());
  for (auto& entry : by_index) layers.push_back(std::move(entry.second));
  return layers;
}

}  // namespace

ModelSummary Model::Inspect(const InputShapes& shapes) const {
  ModelSummary summary{.unsupported = file_->Unsupported()};
  if (!summary.unsupported.empty()) return summary;
  Graph graph;
  try {
    graph = ImportInFloat(*this, shapes);
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kNeedsInput) {
      summary.note = error.what();
    } else {
      summary.unsupported.emplace_back(error.what());
    }
    return summary;
  }
  IdentifyWeights(graph);
  summary.layers = SummarizeLayers(graph, file_->Quantized());
  summary.unsupported = MissingGradients(graph, graph.outputs, SelectTrainables(graph, "all"));
  return summary;
}

}  // namespace snugfit
