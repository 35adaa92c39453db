#pragma once

#include "graph/graph.h"

namespace snugfit {

// A node whose inputs have been transposed by `order`.
struct ReorderedNode {
  const std::vector<int>& order;
  Values inputs;
};

// A rule returns the node's output, transposed likewise. Operators that have one work in any order.
using LayoutRules = RuleTable<Value, const ReorderedNode>;

const LayoutRules& AllLayoutRules();

}  // namespace snugfit
