#pragma once

#include "graph/graph.h"

namespace snugfit {

// Finds GELU, its tanh form, SiLU and hard-swish where they are spelt out as x times a gate,
// however the constants are spread over the product.
void RecognizeActivations(Graph& graph);

}  // namespace snugfit
