#pragma once

#include "graph/graph.h"

namespace snugfit {

// Turns squares, cubes and square roots written as powers into the cheaper operators.
void ExpandPowers(Graph& graph);

}  // namespace snugfit
