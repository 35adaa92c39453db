#pragma once

#include <string>
#include <vector>

#include "graph/graph.h"

namespace snugfit {

// The parameters that TrainOptions::trainable names, after IdentifyWeights(). "all" may find none;
// any other choice that selects nothing is an error.
std::vector<TensorId> SelectTrainables(const Graph& graph, const std::string& choice);

}  // namespace snugfit
