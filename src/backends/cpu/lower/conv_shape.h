#pragma once

#include "backends/cpu/lower/image_rows.h"
#include "backends/layout.h"
#include "graph/ops/conv.h"

namespace snugfit::cpu {

// A convolution as its three kernels see it. Dense layers and 1x1 convolutions are one column of
// pixels.
struct ConvShape {
  ConvShape(const op::Conv& conv, const Shape& x_shape, int64_t output_channels);

  Window window;
  int64_t groups;
  Images x;
  Images y;

  bool depthwise() const { return groups > 1 && groups == x.channels && groups == y.channels; }
  int64_t taps() const { return window[0].size * window[1].size; }
  int64_t depth() const { return taps() * x.channels / groups; }
  int64_t activations() const { return x.pixels() * x.channels + y.pixels() * y.channels; }
  // How many of the threads are worth waking.
  int Sharers(int threads) const { return Work() < 400'000 ? 1 : threads; }
  Sweep Forward() const;
  std::vector<Sweep> Backward() const;
  Layout WeightLayout() const;
  // Patches in a block: its source and target stay in the second-level cache.
  int64_t BlockPixels() const;
  double Flops() const { return 2 * static_cast<double>(y.pixels() * y.channels * depth()); }
  // Task::work of any one of the three kernels, with the lanes that padding wastes.
  double Work() const;
  // What bfloat16 dot products take off that, with the depth in runs of this length.
  double Bf16Saving(int64_t run_length) const;
};

}  // namespace snugfit::cpu
