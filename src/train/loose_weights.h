#pragma once

#include "graph/graph.h"

namespace snugfit {

// Marks the weights that converters leave as operands of plain arithmetic: a bias that is added
// apart from its layer, and the scale and shift of a normalisation that is spelled out, or of a
// batch normalisation that could not be folded.
void MarkLooseWeights(Graph& graph);

}  // namespace snugfit
