#pragma once

#include "graph/graph.h"

namespace snugfit {

// Finds layer and RMS normalisation over the last axes, as PyTorch and TensorFlow spell them out,
// and marks the scales and shifts that follow as weights.
void RecognizeNorms(Graph& graph);

}  // namespace snugfit
