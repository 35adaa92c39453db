#pragma once

#include "api/checkpoint.h"
#include "runtime/executor.h"

namespace snugfit {

enum class TrainedPart : uint8_t { kWeights, kMoment, kGradient };

// The trained weights, their moments and any kept gradients, each as float32 in the shape and order
// in which the model's file stores the weights, whatever their layout in the arena.
class TrainedTensors {
 public:
  TrainedTensors(const Plan& plan, Executor& executor, const std::vector<TensorId>& trainables);

  // The weights and the moments, or the weights alone. Their floats are read from the arena.
  std::vector<CheckpointTensor> All() const;
  std::vector<CheckpointTensor> Weights(const std::string& prefix) const;
  // Fill the arena from those, once their floats have been pointed elsewhere.
  void LoadAll(std::span<const CheckpointTensor> tensors);
  void LoadWeights(std::span<const CheckpointTensor> tensors);

  // Likewise, and with the gradients.
  std::map<TensorId, SharedBytes> ById() const;
  void LoadById(const std::map<TensorId, SharedBytes>& floats);

  Array Read(TensorId weights, TrainedPart part) const;
  void Read(TensorId weights, TrainedPart part, std::span<std::byte> target) const;
  // Throws, and changes nothing, unless the shape is right and every value finite.
  void Write(TensorId weights, TrainedPart part, const ArrayView& values);

 private:
  struct Source {
    TensorId id;
    TensorId weights;  // that it belongs to
    TrainedPart part;
    int moment = 0;  // counted from 1
  };

  const Source& Find(TensorId weights, TrainedPart part) const;
  Tensor FormOf(const Source& source) const;
  CheckpointTensor Describe(const Source& source, const std::string& prefix) const;
  void Load(const Source& source, SharedBytes bytes, DType dtype = DType::kFloat32);

  const Plan& plan_;
  Executor& executor_;
  std::vector<Source> sources_;
};

}  // namespace snugfit
