#pragma once

#include "graph/graph.h"

namespace snugfit {

// Moves the casts, reshapes and transposes that lead from a constant to its one use into the
// parameter's encoding. The weight is then loaded, trained and saved in the form that is used.
void AbsorbEncodings(Graph& graph);

}  // namespace snugfit
