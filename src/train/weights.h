#pragma once

#include <vector>

#include "graph/graph.h"

namespace snugfit {

// Tells weights from other constants by setting Parameter::kind, and gives each layer its own copy
// of a weight that the converter merged with an equal one.
void IdentifyWeights(Graph& graph);

// A node of the file with the float constants that it is the first to read.
struct Layer {
  NodeOrigin origin;
  std::vector<TensorId> constants;
};

// In the order in which they run.
std::vector<Layer> LayersWithConstants(const Graph& graph);

}  // namespace snugfit
