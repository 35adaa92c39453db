#pragma once

#include <vector>

#include "graph/graph.h"

namespace snugfit {

// For each node, the order of axes to run it in; empty for the order it has. Nodes that have a
// layout rule and read one another form a stretch, which shares one order. Stretches choose in
// turn, each knowing what the earlier ones chose.
std::vector<std::vector<int>> ChooseOrders(const Graph& graph);

}  // namespace snugfit
