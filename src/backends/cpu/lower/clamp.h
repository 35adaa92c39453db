#pragma once

#include "backends/cpu/lower/lowering.h"

namespace snugfit::cpu {

// Lowers an Add of two float32 tensors of one shape, together with a clamp or mask that follows.
void LowerResidualAdd(Lowering& lowering);

}  // namespace snugfit::cpu
