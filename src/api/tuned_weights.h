#pragma once

#include "formats/model_file.h"
#include "runtime/executor.h"
#include "snugfit/options.h"
#include "train/lora.h"

namespace snugfit {

// What a trainer changes, and how that goes back into the model's file.
class TunedWeights {
 public:
  // Makes the weights that `options` choose trainable in `graph`, which must outlive this.
  // A new head is random, so adapting it would not do: under LoRA it trains in full.
  TunedWeights(Graph& graph, const TrainOptions& options, bool has_new_head = false);

  const std::vector<TensorId>& ids() const { return ids_; }
  const Parameter& ParameterOf(TensorId id) const { return *graph_.tensors[id].parameter; }
  std::vector<std::string> Names() const;
  // Throws unless a weight of that name is being trained.
  TensorId Find(const std::string& name) const;

  // They read from the executor's arena.
  std::vector<WeightEdit> Edits(const Executor& executor) const;
  // What they take beside it.
  int64_t edit_bytes() const;

 private:
  const Graph& graph_;
  std::vector<TensorId> ids_;  // the factors of the adapters come last
  std::vector<Adapter> adapters_;
};

}  // namespace snugfit
