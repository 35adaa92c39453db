#pragma once

#include <map>
#include <string>
#include <vector>

#include "graph/graph.h"

namespace snugfit {

// The parameters that TrainOptions::trainable names, after IdentifyWeights(). "all" may find none;
// any other choice that selects nothing is an error.
std::vector<TensorId> SelectTrainables(const Graph& graph, const std::string& choice);

// The matrices that the choice's lora:R and lora:R:PATTERN adapt, each with its rank. Those that
// the rest of the choice trains in full are left out.
std::map<TensorId, int64_t> SelectAdapted(const Graph& graph, const std::string& choice);

}  // namespace snugfit
