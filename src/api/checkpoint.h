#pragma once

#include <map>

#include "base/byte_source.h"
#include "base/function_ref.h"
#include "snugfit/trainer.h"

// The checkpoint file, which docs/checkpoints.md describes.

namespace snugfit {

// How far a call of Trainer::Fit() has come.
struct RunPosition {
  FitResult result;                // its epoch losses are those of whole epochs
  double epoch_loss = 0;           // the sum over the batches of the present epoch
  std::optional<CurvePoint> best;  // of its validations

  // Whether the best weights are others than the present ones.
  bool has_earlier_best() const { return best && best->step < result.steps; }
};

// All that training has changed, beside the tensors.
struct TrainingState {
  int64_t updates = 0;
  bool weights_were_written = false;    // by the caller
  std::optional<double> learning_rate;  // the peak, once it is chosen
  std::vector<float> step_scales;       // by trainable, once they are measured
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

// Verifies the whole file, and then points the floats of the tensors that `expect` gives at it.
// Throws unless it was written with the same settings and tensors.
TrainingState ReadCheckpoint(const std::string& path, const RunSettings& settings,
                             FunctionRef<std::span<CheckpointTensor>(const TrainingState&)> expect);

// Reads all of `source` through a small buffer.
void ForEachPiece(const ByteSource& source, FunctionRef<void(std::span<const std::byte>)> visit);
// The CRC-32 of `source`.
uint32_t Checksum(const ByteSource& source);

}  // namespace snugfit
