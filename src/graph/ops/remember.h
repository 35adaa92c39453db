#pragma once

#include "graph/graph.h"

namespace snugfit::op {

// Passes on a value that follows from the sample alone. The runtime may keep it, and from then on
// skip the nodes that compute it.
struct Remember {
  int index = 0;  // among those of the graph

  std::string Name() const { return "remember"; }
  Types Infer(const Types& inputs) const { return inputs; }
};

}  // namespace snugfit::op
