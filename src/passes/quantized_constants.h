#pragma once

#include "graph/graph.h"

namespace snugfit {

// Reshapes and transposes a quantised constant before it is dequantised, so that they can become
// part of its encoding and a layer reads Dequantize(parameter).
void DequantizeConstantsLast(Graph& graph);

}  // namespace snugfit
