#pragma once

#include "api/training_step.h"

namespace snugfit {

// A copy of the trained weights, as they were when they validated best.
class BestWeights {
 public:
  explicit BestWeights(TrainingStep& step) : step_(step) {}

  // Named for a checkpoint. Their floats are the copy's once there is one, and else the arena's.
  std::vector<CheckpointTensor> Tensors() const;
  // From the arena.
  void Keep();
  // From tensors like Tensors(), whose floats lie elsewhere.
  void Keep(std::span<const CheckpointTensor> tensors);
  // Into the arena.
  void Restore() const;

 private:
  TrainingStep& step_;
  std::shared_ptr<Stash> copy_;
};

}  // namespace snugfit
