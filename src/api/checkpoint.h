#pragma once

#include <map>

#include "base/byte_source.h"
#include "snugfit/trainer.h"

// The checkpoint file, which docs/checkpoints.md describes.

namespace snugfit {

// How far a call of Trainer::Fit() has come.
struct RunPosition {
  int64_t dataset_samples = 0;  // 0 before the first run
  int64_t planned_steps = 0;
  FitResult result;       // its epoch losses are those of whole epochs
  double epoch_loss = 0;  // the sum over the batches of the present epoch
};

// All that training has changed, beside the tensors.
struct TrainingState {
  int64_t updates = 0;
  std::vector<float> step_scales;  // by trainable, once they are measured
  RunPosition run;
};

// What two runs must agree on for one to continue the other, by name.
using RunSettings = std::map<std::string, std::string>;

struct CheckpointTensor {
  std::string name;  // repeats are numbered in the file
  Shape shape;
  SharedBytes floats;
};

void WriteCheckpoint(const std::string& path, const RunSettings& settings,
                     const TrainingState& state, std::span<const CheckpointTensor> tensors);

// Verifies the whole file, and then points the floats of each of `tensors` at it. Throws unless it
// was written with the same settings and tensors.
TrainingState ReadCheckpoint(const std::string& path, const RunSettings& settings,
                             std::span<CheckpointTensor> tensors);

// The CRC-32 of `source`, following on from `crc`. `visit` sees each piece as it is read.
uint32_t Checksum(const ByteSource& source, uint32_t crc = 0,
                  const std::function<void(std::span<const std::byte>)>& visit = {});

}  // namespace snugfit
