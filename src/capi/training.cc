#include "capi/training.h"

#include "capi/status.h"
#include "capi/tensor_info.h"

namespace snugfit::capi {

Training::Training(const Model& model, const TrainOptions& options)
    : trainer_(model, options),
      outputs_(model.outputs()),
      weight_names_(trainer_.TrainableNames()),
      samples_(options.batch),
      first_target_(model.inputs().size()),
      keeps_predictions_(options.keep_predictions),
      predictions_(trainer_.slots().size() - first_target_),
      losses_(predictions_.size()) {
  for (const BatchSlot& slot : trainer_.slots()) {
    TensorType sample = slot.sample;
    // A quantised input is bound as it is stored, as for inference.
    if (types_.size() < first_target_) sample.dtype = model.inputs()[types_.size()].type.dtype;
    types_.push_back(Batched(sample));
    Shape& shape = batch_.emplace_back(ArrayView{sample}).type.shape;
    shape.insert(shape.begin(), samples_);
  }
  trainer_.Allocate();
}

// The batch takes the place of a leading 1, or else comes before the other axes.
TensorType Training::Batched(TensorType sample) const {
  if (sample.rank() == 0 || sample.shape[0] != 1) sample.shape.insert(sample.shape.begin(), 1);
  sample.shape[0] = samples_;
  return sample;
}

const TensorType& Training::InputType(size_t index) const { return At(types_, index, "input"); }

TensorType Training::OutputType(size_t index) const {
  const std::vector<BatchSlot>& slots = trainer_.slots();
  const TensorType& declared = At(outputs_, index, "output").type;
  const auto target = std::ranges::find(slots, index, &BatchSlot::output);
  return target == slots.end() ? declared : Batched({DType::kFloat32, target->prediction});
}

size_t Training::TargetOf(size_t output) const {
  const std::vector<BatchSlot>& slots = trainer_.slots();
  const TensorType& declared = At(outputs_, output, "output").type;
  const auto target = std::ranges::find(slots, output, &BatchSlot::output);
  if (target == slots.end()) Reject("output {} is {}, and has no loss", output, ToString(declared));
  return target - slots.begin();
}

void Training::BindInput(size_t index, const void* data, const nnfw_tensorinfo* info) {
  const TensorType& type = InputType(index);
  if (info != nullptr && BytesOf(*info) != type.bytes()) {
    Reject("a batch of '{}' is {} and takes {} bytes, not {}", trainer_.slots()[index].name,
           ToString(type), type.bytes(), BytesOf(*info));
  }
  batch_[index].bytes = BufferAt(data, type.bytes());
}

void Training::BindOutput(size_t index, std::span<std::byte> buffer) {
  if (!keeps_predictions_) Reject("outputs were turned off with snugfit_train_keep_outputs");
  predictions_[TargetOf(index) - first_target_] = buffer;
}

void Training::Step(bool updates) {
  for (size_t index = 0; index < batch_.size(); ++index) {
    if (batch_[index].bytes.data() != nullptr) continue;
    if (index < first_target_)
      Reject("input {} is not bound; nnfw_train_set_input does that", index);
    Reject("output {} has no expected values; nnfw_train_set_expected binds them",
           trainer_.slots()[index].output);
  }
  if (updates) {
    trainer_.Step(batch_, predictions_);
  } else {
    trainer_.Evaluate(batch_, predictions_);
  }
  for (size_t target = 0; target < losses_.size(); ++target) {
    losses_[target] = static_cast<float>(trainer_.LatestLoss(first_target_ + target));
  }
}

}  // namespace snugfit::capi
