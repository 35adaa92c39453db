#pragma once

#include "graph/graph.h"

namespace snugfit {

// Puts an op::Remember wherever frozen layers hand a result to trainable ones, if computing those
// results costs more than reading them back. Returns the bytes of each, for one sample.
std::vector<int64_t> RememberFrozenFront(Graph& graph);

}  // namespace snugfit
