#pragma once

#include "graph/graph.h"

namespace snugfit {

// Brings an imported graph into the form that training and the backends expect. It changes
// structure only: no constant of the file is folded into another, so each can still be trained.
void Simplify(Graph& graph);

}  // namespace snugfit
