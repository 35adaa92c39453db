#pragma once

#include "graph/graph.h"

namespace snugfit {

// A language model's scores, a vocabulary for each token, can outweigh all its other activations.
// If `scores` [rows, classes] are that large and come from a dense layer, this has the layer and
// the loss go through the rows a chunk at a time, so that a plan can hold one chunk and compute the
// others again. `scores` is an output of the graph; each row's best class, as int64 [rows, 1],
// takes its place. Returns whether it did so.
bool ChunkLoss(Graph& graph, TensorId scores);

}  // namespace snugfit
