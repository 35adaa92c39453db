#pragma once

#include "backends/cpu/kernels/sink.h"
#include "backends/cpu/kernels/sweep.h"

// Winograd's F(4x4, 3x3): a tile of 4 x 4 outputs takes 36 multiplications for each pair of
// channels, where the direct sum takes 144. Between these transforms lie 36 independent matrix
// products:
//
//   y  = A' [ (G w G') * (B' x B) ] A
//   dw = G' [ (A dy A') * (B' x B) ] G, summed over tiles

namespace snugfit::cpu {

inline constexpr int64_t kWinogradTile = 4;
inline constexpr int64_t kWinogradPoints = 36;

// A matrix for each point: [point][row][columns, padded to vectors].
struct PointMatrices {
  float* data;
  int64_t point_stride;
  int64_t row_stride;

  float* Row(int64_t point, int64_t row) const {
    return data + point * point_stride + row * row_stride;
  }
};

// Some tiles of a sweep with 3 x 3 adjacent taps and stride 1, counted row by row through a stack
// of images. Each becomes a row of the point matrices.
struct Tiles {
  const Sweep& sweep;
  Interval numbers;
};

void TransformSources(const Tiles& tiles, const float* source, int64_t channels,
                      const PointMatrices& points);
void PourTargets(const Tiles& tiles, const PointMatrices& points, int64_t columns,
                 const Sink& sink);
// `dy` has `columns` of each pixel's `stride` channels.
void TransformGradients(const Tiles& tiles, const float* dy, int64_t stride, int64_t columns,
                        const PointMatrices& points);

// `count` floats of each tap, a multiple of the vector size.
void TransformWeights(const float* taps, int64_t tap_stride, int64_t count,
                      const PointMatrices& points);
void UntransformWeights(const PointMatrices& points, int64_t count, float* taps, int64_t tap_stride,
                        bool accumulate);

}  // namespace snugfit::cpu
