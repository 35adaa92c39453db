#pragma once

#include "graph/graph.h"

namespace snugfit {

// Turns a function of one sample into a function of `batch` samples: every input and output, and
// all that depends on an input, gains a leading axis. Nothing is guessed from the shapes in the
// file, so a batch of 1 baked into a reshape is just another axis. Parameters keep their ids.
Graph AddBatchAxis(const Graph& graph, int64_t batch);

}  // namespace snugfit
