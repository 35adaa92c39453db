#pragma once

#include "api/stash.h"
#include "api/trained_tensors.h"

namespace snugfit {

// All that training has changed in an arena, set aside while that is given up.
class ParkedTensors {
 public:
  // For an arena that is as the file fills it.
  ParkedTensors() = default;
  // `spare_bytes` is for a Stash.
  ParkedTensors(const TrainedTensors& trained, int64_t& spare_bytes);

  // Like Executor::StoredWeights().
  SharedBytes StoredWeights(TensorId id, const Parameter& parameter) const;
  void Restore(TrainedTensors& trained) const { trained.LoadById(floats_); }

 private:
  std::map<TensorId, SharedBytes> floats_;
};

}  // namespace snugfit
