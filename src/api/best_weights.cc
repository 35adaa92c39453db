#include "api/best_weights.h"

namespace snugfit {

std::vector<CheckpointTensor> BestWeights::Tensors() const {
  std::vector<CheckpointTensor> tensors = step_.Trained().Weights("best");
  int64_t offset = 0;
  for (CheckpointTensor& tensor : tensors) {
    if (copy_) tensor.floats = SliceBytes(copy_, offset, tensor.floats->size());
    offset += tensor.floats->size();
  }
  return tensors;
}

void BestWeights::Keep() { Keep(step_.Trained().Weights("best")); }

void BestWeights::Keep(std::span<const CheckpointTensor> tensors) {
  int64_t bytes = 0;
  for (const CheckpointTensor& tensor : tensors) bytes += tensor.floats->size();
  if (!copy_) copy_ = step_.MakeStash(bytes);
  int64_t offset = 0;
  for (const CheckpointTensor& tensor : tensors) {
    copy_->Write(offset, *tensor.floats);
    offset += tensor.floats->size();
  }
}

void BestWeights::Restore() const { step_.Trained().LoadWeights(Tensors()); }

}  // namespace snugfit
