#pragma once

#include "api/checkpoint.h"
#include "api/objective.h"
#include "runtime/executor.h"

// What of a trainer goes into a checkpoint.

namespace snugfit {

// Of the floats in the model's file that the graph uses, trained or not. It reads them all.
uint32_t Fingerprint(const Graph& graph);

// Leaves out what only changes how a step is computed: threads, budget, precision and planner.
RunSettings SettingsOf(const TrainOptions& options, const Objective& objective,
                       uint32_t fingerprint);

// The weights and their moments, each as float32 in the shape and order in which the model's file
// stores the weights, whatever their layout in the arena.
class TrainedTensors {
 public:
  TrainedTensors(const Plan& plan, Executor& executor, const std::vector<TensorId>& trainables);

  // Their floats are read from the arena.
  std::span<CheckpointTensor> tensors() { return tensors_; }
  // Fills the arena, once their floats have been pointed elsewhere.
  void Load();

 private:
  struct Source {
    TensorId id;
    TensorId weights;  // that it belongs to
  };

  void Add(const Source& source, const std::string& prefix);
  Tensor FormOf(const Source& source) const;

  const Plan& plan_;
  Executor& executor_;
  std::vector<Source> sources_;
  std::vector<CheckpointTensor> tensors_;
};

}  // namespace snugfit
