#pragma once

#include "graph/quantized_tensors.h"

namespace snugfit {

// Has the readers of each of these float parameters read that quantised constant instead, which is
// in the parameter's stored shape and order. The parameters themselves stay, unread.
void NarrowMasters(Graph& graph, const std::map<TensorId, QuantizedTensor>& constants);

}  // namespace snugfit
