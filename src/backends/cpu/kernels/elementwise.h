#pragma once

#include <cstdint>

#include "graph/ops/elementwise.h"

// Runs of float32. An output may be one of the inputs.

namespace snugfit::cpu {

// An operand's step is 1, or 0 to repeat one element.
void BinaryRun(BinaryKind kind, const float* a, int64_t a_step, const float* b, int64_t b_step,
               float* y, int64_t count);

}  // namespace snugfit::cpu
