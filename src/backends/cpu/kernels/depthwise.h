#pragma once

#include "backends/cpu/kernels/sink.h"
#include "backends/cpu/kernels/sweep.h"

// Each kernel works on some rows of one image. Weights are [tap][channels, padded to vectors].

namespace snugfit::cpu {

// The convolution or, with a backward sweep, its input gradient.
void DepthwiseSweep(const Sweep& sweep, Interval rows, int64_t channels, const float* source,
                    const float* weights, const Sink& sink);

// Adds to `gradient`.
void DepthwiseWeightGrad(const Sweep& sweep, Interval rows, int64_t channels, const float* x,
                         const float* dy, float* gradient);

}  // namespace snugfit::cpu
