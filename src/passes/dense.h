#pragma once

#include "graph/graph.h"

namespace snugfit {

// Turns a product with a constant matrix into a dense layer, and a constant vector added to a dense
// or convolution layer into its bias. Other products take in the transposes before them.
void RecognizeDenseLayers(Graph& graph);

}  // namespace snugfit
