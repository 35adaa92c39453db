#pragma once

#include <map>
#include <string>
#include <vector>

#include "graph/graph.h"

namespace snugfit {

// Appends the backward pass as ordinary nodes. `seed` is the gradient of `result`. Returns the
// gradient of each source that has one. Nothing is added for what no source leads to, so frozen
// layers cost nothing. Throws, naming every node that lacks a rule, before it adds any.
std::map<TensorId, Value> Differentiate(Value result, Value seed,
                                        const std::vector<TensorId>& sources);

// A line for each node between `sources` and `results` that has no gradient rule.
std::vector<std::string> MissingGradients(const Graph& graph, const std::vector<TensorId>& results,
                                          const std::vector<TensorId>& sources);

}  // namespace snugfit
