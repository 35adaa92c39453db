#pragma once

#include "graph/quantized_tensors.h"

// Both convert as they are read, and hold nothing.

namespace snugfit {

// A constant's elements as float32.
SharedBytes RealBytes(const QuantizedTensor& constant);

// Float32 elements as `tensor` stores them.
SharedBytes QuantizedBytes(const QuantizedTensor& tensor, SharedBytes reals);

// Of float32 elements, for each channel of `tensor`. They include zero.
std::vector<Bounds> BoundsOfChannels(const QuantizedTensor& tensor, const ByteSource& reals);

}  // namespace snugfit
