#pragma once

#include "backends/cpu/kernels/winograd.h"
#include "backends/cpu/lower/conv_shape.h"
#include "backends/cpu/lower/gradient_job.h"

namespace snugfit::cpu {

// A 3 x 3 convolution of stride 1 by Winograd's algorithm, in any of its three directions. It goes
// a block of tiles at a time, and transforms the weights piece by piece as it needs them: kept
// whole, they would take four times their size, and longer to fetch than they take to make.
class Winograd {
 public:
  enum class Direction : uint8_t { kForward, kInputGrad, kWeightGrad };

  static bool Applies(const ConvShape& shape);

  // The tiles are cut into a multiple of `block_multiple` blocks.
  Winograd(const ConvShape& shape, Direction direction, int64_t block_multiple);

  int64_t blocks() const { return blocks_; }
  int64_t panels() const { return product_.panels(); }
  int64_t thread_scratch_bytes() const;
  double work() const;

  // Some panels of one block's outputs.
  void Convolve(int64_t block, Interval panels, const float* source, const float* weights,
                const Sink& sink, std::byte* scratch) const;
  void SumWeightGrad(GradientJob job) const;

 private:
  struct Scratch;

  Scratch Divide(std::byte* scratch) const;
  Tiles TilesOf(int64_t block) const;
  void TransformPiece(const float* weights, int64_t column, Interval depth,
                      const Scratch& scratch) const;

  Direction direction_;
  Sweep sweep_;
  Layout weights_;
  Layout product_;
  int64_t channels_;  // of the source
  int64_t tiles_;
  int64_t blocks_;
  std::vector<int32_t> tile_offsets_;  // of the rows of the transformed sources
};

}  // namespace snugfit::cpu
