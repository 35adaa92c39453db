#include "api/parked_tensors.h"

#include "graph/stored_form.h"

namespace snugfit {
namespace {

class ParkedWeights final : public StoredFloats {
 public:
  ParkedWeights(const Parameter& parameter, SharedBytes floats)
      : StoredFloats(parameter.name, parameter.stored), floats_(std::move(floats)) {}

 private:
  void Fill(int64_t first, std::span<float> values) const override {
    floats_->Read(first * int64_t{sizeof(float)}, std::as_writable_bytes(values));
  }

  SharedBytes floats_;
};

}  // namespace

ParkedTensors::ParkedTensors(const TrainedTensors& trained, int64_t& spare_bytes)
    : floats_(trained.ById()) {
  int64_t bytes = 0;
  for (const auto& [id, floats] : floats_) bytes += floats->size();
  const auto stash = std::make_shared<Stash>(bytes, spare_bytes);
  int64_t offset = 0;
  for (auto& [id, floats] : floats_) {
    stash->Write(offset, *floats);
    floats = SliceBytes(stash, offset, floats->size());
    offset += floats->size();
  }
}

SharedBytes ParkedTensors::StoredWeights(TensorId id, const Parameter& parameter) const {
  if (!floats_.contains(id)) return parameter.bytes;
  return std::make_shared<ParkedWeights>(parameter, floats_.at(id));
}

}  // namespace snugfit
