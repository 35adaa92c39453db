#pragma once

#include "api/checkpoint.h"
#include "graph/graph.h"

namespace snugfit {

bool IsOnertCheckpoint(const std::string& path);

// Points the floats of `tensors`, which TrainedTensors::All() has listed for `graph`, at their
// places in a checkpoint of onert's, and returns its number of updates.
//
// The file names no tensor, and its order is that of a hash table. So it throws unless sizes, and
// the contents of the frozen constants, leave each trained weight just one place.
int64_t ReadOnertCheckpoint(const std::string& path, const Graph& graph,
                            std::span<CheckpointTensor> tensors);

}  // namespace snugfit
