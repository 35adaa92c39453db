#pragma once

#include "backends/cpu/kernels/sink.h"
#include "backends/cpu/kernels/sweep.h"

// Each kernel works on some rows of one image. A winner is the number of a tap in the window.

namespace snugfit::cpu {

// `winners` may be null.
void MaxPool(const Sweep& sweep, Interval rows, int64_t channels, const float* x, float* y,
             uint16_t* winners);
void MaxPoolGrad(const Sweep& backward, Interval rows, int64_t channels, const float* dy,
                 const uint16_t* winners, const Sink& sink);

// The pool, with `sweep` being `forward`, or its gradient.
void AveragePool(const Sweep& sweep, const Sweep& forward, Interval rows, int64_t channels,
                 const float* source, const Sink& sink);

}  // namespace snugfit::cpu
