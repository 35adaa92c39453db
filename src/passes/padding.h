#pragma once

#include "graph/graph.h"

namespace snugfit {

// Moves zero padding of an image into the convolution that reads it.
void FoldPadding(Graph& graph);

}  // namespace snugfit
