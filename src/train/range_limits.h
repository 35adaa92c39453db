#pragma once

#include "graph/ops/elementwise.h"
#include "graph/quantized_tensors.h"

namespace snugfit {

struct RangeLimit {
  op::Clamp clamp;
  // Between layers a limit is an activation. Elsewhere a value that is cut off has to come back.
  bool lets_gradient_pass = false;
};

// The clamps that must take the place of a graph's Quantize nodes, by their output. A converter
// drops a ReLU whose work the range of the next quantisation does, and some ranges cannot move. A
// limit that the values keep to anyway gets no clamp.
std::map<TensorId, RangeLimit> FindRangeLimits(const Graph& graph, const QuantizedTensors& tensors);

}  // namespace snugfit
