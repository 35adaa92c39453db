#include "api/tuned_weights.h"

#include "base/fail.h"
#include "train/selection.h"
#include "train/weights.h"

namespace snugfit {

TunedWeights::TunedWeights(Graph& graph, const TrainOptions& options) : graph_(graph) {
  IdentifyWeights(graph);
  ids_ = SelectTrainables(graph, options.trainable);
  if (ids_.empty()) Reject("the model has no weights to train");
  for (const TensorId id : ids_) {
    graph.tensors[id].kind = TensorKind::kTrainable;
    if (graph.tensors[id].type.dtype != DType::kFloat32) {
      Reject("'{}' is used as {}; weights train only where they are used as float32",
             graph.tensors[id].name, NameOf(graph.tensors[id].type.dtype));
    }
  }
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
  for (const TensorId id : ids_) edits.push_back({&ParameterOf(id), executor.StoredWeights(id)});
  return edits;
}

}  // namespace snugfit
