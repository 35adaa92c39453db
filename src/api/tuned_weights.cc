#include "api/tuned_weights.h"

#include "base/fail.h"
#include "train/lora_merge.h"
#include "train/selection.h"
#include "train/tied_tables.h"
#include "train/weights.h"

namespace snugfit {
namespace {

void KeepThoseOf(const std::vector<int>& nodes, const Graph& graph, std::vector<TensorId>& ids) {
  for (const Layer& layer : LayersWithConstants(graph)) {
    if (std::ranges::count(nodes, layer.origin.index) > 0) continue;
    for (const TensorId id : layer.constants) std::erase(ids, id);
  }
}

}  // namespace

TunedWeights::TunedWeights(Graph& graph, const TrainOptions& options, bool has_new_head)
    : graph_(graph) {
  IdentifyWeights(graph);
  std::string choice = options.trainable;
  if (has_new_head && !SelectAdapted(graph, choice).empty()) choice += ",head";
  ids_ = SelectTrainables(graph, choice);
  adapters_ = AddAdapters(graph, SelectAdapted(graph, choice), options.seed);
  for (const Adapter& adapter : adapters_) ids_.insert(ids_.end(), {adapter.a, adapter.b});
  if (options.trainable_nodes) KeepThoseOf(*options.trainable_nodes, graph, ids_);
  if (ids_.empty() && !options.trainable_nodes) Reject("the model has no weights to train");
  for (const TensorId id : ids_) {
    graph.tensors[id].kind = TensorKind::kTrainable;
    if (graph.tensors[id].type.dtype != DType::kFloat32) {
      Reject("'{}' is used as {}; weights train only where they are used as float32",
             graph.tensors[id].name, NameOf(graph.tensors[id].type.dtype));
    }
  }
  TieFrozenTables(graph);
}

std::vector<std::string> TunedWeights::Names() const {
  std::vector<std::string> names;
  names.reserve(ids_.size());
  for (const TensorId id : ids_) names.push_back(ParameterOf(id).name);
  return names;
}

TensorId TunedWeights::Find(const std::string& name) const {
  const auto found =
      std::ranges::find_if(ids_, [&](TensorId id) { return ParameterOf(id).name == name; });
  if (found == ids_.end()) Reject("no weight that is being trained is named '{}'", name);
  return *found;
}

std::vector<WeightEdit> TunedWeights::Edits(const Executor& executor) const {
  std::vector<WeightEdit> edits;
  edits.reserve(ids_.size());
  const auto stored = [&](TensorId id) { return executor.StoredWeights(id); };
  for (const TensorId id : std::span(ids_).first(ids_.size() - 2 * adapters_.size())) {
    edits.push_back({&ParameterOf(id), stored(id)});
  }
  const std::vector<SharedBytes> merged = MergeAdapters(graph_, adapters_, stored);
  for (size_t i = 0; i < merged.size(); ++i) {
    edits.push_back({&ParameterOf(adapters_[i].matrix), merged[i]});
  }
  return edits;
}

int64_t TunedWeights::edit_bytes() const { return MergeBytes(graph_, adapters_); }

}  // namespace snugfit
