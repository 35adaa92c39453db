#pragma once

#include "graph/graph.h"

// Fourier transforms of float32 along the last axis, as products with fixed matrices. At the frame
// lengths of audio models those are fast enough, and they need no gradient rule of their own.

namespace snugfit {

struct Complex {
  Value real;
  Value imaginary;
};

// The first `bins` terms of the transform of `length` points. The signal is cut, or padded with
// zeros, to that length.
Complex Dft(Value real, std::optional<Value> imaginary, int64_t length, int64_t bins,
            bool inverse = false);

// The real signal of `length` points whose spectrum begins with these terms.
Value InverseRealDft(const Complex& spectrum, int64_t length);

// Replaces `axis` by two: the frames that start every `step` positions, and their `length`.
Value Frames(Value x, int64_t axis, int64_t length, int64_t step);

}  // namespace snugfit
