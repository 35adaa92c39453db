#pragma once

#include <cstdint>

#include "graph/ops/elementwise.h"

// Runs of float32. An operand's step is 1, or 0 to repeat one element. An output may be one of the
// inputs.

namespace snugfit::cpu {

// For every kind but the comparisons.
void BinaryRun(BinaryKind kind, const float* a, int64_t a_step, const float* b, int64_t b_step,
               float* y, int64_t count);

void CompareRun(BinaryKind kind, const float* a, int64_t a_step, const float* b, int64_t b_step,
                uint8_t* y, int64_t count);

void SelectRun(const uint8_t* condition, const float* a, int64_t a_step, const float* b,
               int64_t b_step, float* y, int64_t count);

}  // namespace snugfit::cpu
