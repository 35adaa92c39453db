#pragma once

#include "graph/graph.h"

namespace snugfit {

// A node of which at least one input has gained the batch axis.
struct BatchedNode {
  Graph& graph;
  int64_t batch;
  Values inputs;
  std::vector<bool> is_batched;

  // Input `index` with a leading axis: of the batch's size, or of size 1 if all samples share it.
  Value Aligned(int index) const;
  // Input `index` with a leading axis of the batch's size.
  Value Expanded(int index) const;
  bool OnlyFirstIsBatched() const;
};

// A rule returns the batched outputs, or none to have the node run once for each sample.
using BatchingRules = RuleTable<Values, const BatchedNode>;

const BatchingRules& AllBatchingRules();

}  // namespace snugfit
