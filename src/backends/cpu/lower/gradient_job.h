#pragma once

#include <cstddef>

#include "backends/cpu/kernels/sweep.h"

namespace snugfit::cpu {

// One of `count` nearly equal parts.
struct Portion {
  int64_t index = 0;
  int64_t count = 1;

  Interval Of(int64_t total) const { return {total * index / count, total * (index + 1) / count}; }
};

// A sum in the making. Without `add`, what it holds is stale.
struct Total {
  float* data;
  bool add;
};

// One thread's part of a weight gradient: some of the weights, summed over some of the pixels.
struct GradientJob {
  const float* x;
  const float* dy;
  Total weights;
  Total bias;  // its data may be null
  Portion of_pixels;
  Portion of_weights;
  std::byte* scratch;
};

}  // namespace snugfit::cpu
