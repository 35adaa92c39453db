#pragma once

#include "graph/graph.h"

namespace snugfit {

// Turns softmax(q k' * scale + mask) v into one node, which stores no scores.
void RecognizeAttention(Graph& graph);

}  // namespace snugfit
