#pragma once

#include "graph/graph.h"

namespace snugfit {

// Has what lies between a Dequantize and a Quantize run on the integers themselves: layers become
// the operators of graph/ops/integer.h, data is moved as it is stored, and a function of one 8-bit
// tensor becomes a table. The result has no gradients, so this comes last. A float tensor that
// remains keeps its id.
void FuseIntegerOperators(Graph& graph);

}  // namespace snugfit
