#include "api/tuned_weights.h"

#include <utility>

#include "base/fail.h"
#include "passes/narrow_masters.h"
#include "train/lora_merge.h"
#include "train/selection.h"
#include "train/tied_tables.h"
#include "train/weights.h"

namespace snugfit {
namespace {

void KeepThoseOf(const std::vector<int>& nodes, const Graph& graph, std::vector<TensorId>& ids) {
  for (const Layer& layer : LayersWithConstants(graph)) {
    if (std::ranges::contains(nodes, layer.origin.index)) continue;
    for (const TensorId id : layer.constants) std::erase(ids, id);
  }
}

// In two graphs of one file, which may not have untied it alike.
bool IsSameWeight(const Parameter& a, const Parameter& b) {
  return a.origin == b.origin &&
         (a.readers.empty() || b.readers.empty() ||
          std::ranges::find_first_of(a.readers, b.readers) != a.readers.end());
}

}  // namespace

TunedWeights::TunedWeights(Objective& objective, const TrainOptions& options)
    : graph_(objective.graph), quantized_(objective.model.file().Quantized()) {
  Graph& graph = objective.graph;
  if (is_quantized()) objective.Rebuild([&](Graph& all) { UnquantizeAll(all, quantized_); });
  IdentifyWeights(graph);
  std::string choice = options.trainable;
  // A new head is random, so adapting it would not do: under LoRA it trains in full.
  if (objective.model.has_new_head() && !SelectAdapted(graph, choice).empty()) choice += ",head";
  ids_ = SelectTrainables(graph, choice);
  if (options.trainable_nodes) KeepThoseOf(*options.trainable_nodes, graph, ids_);
  std::map<TensorId, int64_t> ranks = SelectAdapted(graph, choice);
  if (is_quantized()) ranks = KeepTheRestQuantized(objective, ranks);
  adapters_ = AddAdapters(graph, ranks, options.seed);
  NarrowAdaptedMatrices(graph);
  for (const Adapter& adapter : adapters_) ids_.insert(ids_.end(), {adapter.a, adapter.b});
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

// The choice was made in the float graph, where layers show. Returns the ranks by their new ids.
std::map<TensorId, int64_t> TunedWeights::KeepTheRestQuantized(
    Objective& objective, const std::map<TensorId, int64_t>& ranks) {
  std::vector<std::pair<Parameter, int64_t>> chosen;  // with a rank of 0 if it trains in full
  for (const TensorId id : std::exchange(ids_, {})) chosen.emplace_back(ParameterOf(id), 0);
  for (const auto& [id, rank] : ranks) chosen.emplace_back(ParameterOf(id), rank);
  for (const auto& [parameter, rank] : chosen) origins_[parameter.origin] = parameter.kind;
  objective.Rebuild([&](Graph& graph) { Unquantize(graph, quantized_, origins_); });
  IdentifyWeights(objective.graph);

  std::map<TensorId, int64_t> new_ranks;
  for (const Layer& layer : LayersWithConstants(graph_)) {
    for (const TensorId id : layer.constants) {
      const auto found = std::ranges::find_if(
          chosen, [&](const auto& entry) { return IsSameWeight(entry.first, ParameterOf(id)); });
      if (found == chosen.end()) continue;
      if (found->second == 0) {
        ids_.push_back(id);
      } else {
        new_ranks[id] = found->second;
      }
    }
  }
  return new_ranks;
}

// They change only as they are saved.
void TunedWeights::NarrowAdaptedMatrices(Graph& graph) const {
  std::map<TensorId, QuantizedTensor> constants;
  for (const Adapter& adapter : adapters_) {
    const QuantizedTensor* stored = quantized_.Find(ParameterOf(adapter.matrix).origin);
    if (stored != nullptr) constants[adapter.matrix] = *stored;
  }
  NarrowMasters(graph, constants);
}

std::span<const TensorId> TunedWeights::IdsInFile() const {
  return std::span(ids_).first(ids_.size() - 2 * adapters_.size());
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

std::vector<WeightEdit> TunedWeights::Edits(
    const std::function<SharedBytes(TensorId)>& stored) const {
  std::vector<WeightEdit> edits;
  edits.reserve(ids_.size());
  for (const TensorId id : IdsInFile()) edits.push_back({&ParameterOf(id), stored(id)});
  const std::vector<SharedBytes> merged = MergeAdapters(graph_, adapters_, stored);
  for (size_t i = 0; i < merged.size(); ++i) {
    edits.push_back({&ParameterOf(adapters_[i].matrix), merged[i]});
  }
  return edits;
}

std::vector<WeightEdit> TunedWeights::Unchanged() const {
  std::vector<WeightEdit> edits = Edits([&](TensorId id) { return ParameterOf(id).bytes; });
  for (WeightEdit& edit : edits) edit.bytes = edit.parameter->bytes;
  return edits;
}

int64_t TunedWeights::edit_bytes() const { return MergeBytes(graph_, adapters_); }

}  // namespace snugfit
