#pragma once

#include <functional>
#include <optional>

#include "graph/graph.h"

namespace snugfit {

// Gets a node and its inputs as rewritten so far. Returns the values that replace its outputs, or
// nothing to keep the node.
using NodeRewrite = std::function<std::optional<Values>(const Node& node, const Values& inputs)>;

// Builds the graph anew, node by node, and then prunes it. Inputs and parameters keep their ids;
// computed tensors may not. Replacements must have the types of what they replace.
void RewriteNodes(Graph& graph, const NodeRewrite& rewrite);

// Drops the nodes that no output needs, and the computed tensors that go with them. A node
// without outputs works by its effect, and stays.
void Prune(Graph& graph);

}  // namespace snugfit
