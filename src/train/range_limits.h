#pragma once

#include "graph/ops/elementwise.h"
#include "graph/quantized_tensors.h"

namespace snugfit {

// The clamps that must take the place of a graph's Quantize nodes, by their output. A converter
// drops a ReLU whose work the range of the next quantisation does, and some ranges cannot move. A
// limit that the values keep to anyway gets no clamp.
std::map<TensorId, op::Clamp> FindRangeLimits(const Graph& graph, const QuantizedTensors& tensors);

}  // namespace snugfit
