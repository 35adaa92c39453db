#pragma once

#include "graph/graph.h"

namespace snugfit {

// Runs each stretch of operators that work in any order of axes in the order that leaves the
// fewest elements to transpose around it. A channels-first graph, whose convolutions each lie
// between two transposes, becomes channels-last throughout.
void CancelTransposes(Graph& graph);

}  // namespace snugfit
