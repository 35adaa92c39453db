#pragma once

#include "capi/entry_point.h"
#include "snugfit/trainer.h"

namespace snugfit::capi {

// A trainer, and the batch that is bound to it. As in onert, the targets follow the model's inputs
// as further inputs.
class Training {
 public:
  Training(const Model& model, const TrainOptions& options);

  Trainer& trainer() { return trainer_; }
  const std::vector<std::string>& weight_names() const { return weight_names_; }

  // With the batch.
  size_t input_count() const { return batch_.size(); }
  const TensorType& InputType(size_t index) const;
  TensorType OutputType(size_t index) const;
  // The input that holds an output's target.
  size_t TargetOf(size_t output) const;

  // `info`, if there is one, must have the size of the batch.
  void BindInput(size_t index, const void* data, const nnfw_tensorinfo* info);
  void BindOutput(size_t index, std::span<std::byte> buffer);

  void Step(bool updates);
  float LossOf(size_t output) const { return losses_[TargetOf(output) - first_target_]; }

 private:
  TensorType Batched(TensorType sample) const;

  Trainer trainer_;
  std::vector<TensorInfo> outputs_;
  std::vector<std::string> weight_names_;
  int64_t samples_;
  size_t first_target_;
  bool keeps_predictions_;
  std::vector<TensorType> types_;                  // by input, as the caller sees them
  std::vector<ArrayView> batch_;                   // by input, as the trainer takes them
  std::vector<std::span<std::byte>> predictions_;  // by target
  std::vector<float> losses_;                      // by target, of the latest step that succeeded
};

}  // namespace snugfit::capi
