#pragma once

#include "graph/graph.h"

namespace snugfit {

// Where a float layer reads quantised weights, has them dequantised right before each pass over
// them, and a block at a time if they are many. A table gives up only the rows that are picked.
// Where nothing trains, a hybrid layer rounds its input and multiplies integers instead.
// This comes after autodiff. Results keep their ids.
void KeepWeightsNarrow(Graph& graph);

}  // namespace snugfit
