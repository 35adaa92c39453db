#pragma once

#include "formats/model_file.h"
#include "runtime/executor.h"
#include "snugfit/options.h"

namespace snugfit {

// What a trainer changes, and how that goes back into the model's file.
class TunedWeights {
 public:
  // Makes the weights that `options` choose trainable in `graph`, which must outlive this.
  TunedWeights(Graph& graph, const TrainOptions& options);

  const std::vector<TensorId>& ids() const { return ids_; }
  const Parameter& ParameterOf(TensorId id) const { return *graph_.tensors[id].parameter; }
  std::vector<std::string> Names() const;
  // Throws unless a weight of that name is being trained.
  TensorId Find(const std::string& name) const;

  // They read from the executor's arena.
  std::vector<WeightEdit> Edits(const Executor& executor) const;

 private:
  const Graph& graph_;
  std::vector<TensorId> ids_;
};

}  // namespace snugfit
