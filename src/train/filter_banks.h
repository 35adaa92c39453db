#pragma once

#include "graph/graph.h"

namespace snugfit {

// Audio models keep fixed signal processing in weight slots. This takes the weight mark off two
// kinds: Fourier and wavelet filters, which reach a magnitude through linear operators only, and
// mel or ERB banks, which are non-negative banded matrices.
void FreezeFilterBanks(Graph& graph);

}  // namespace snugfit
