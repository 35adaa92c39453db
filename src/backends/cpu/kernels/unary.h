#pragma once

#include <cstdint>

#include "graph/ops/elementwise.h"

// Runs of float32. An output may be one of the inputs.

namespace snugfit::cpu {

void UnaryRun(UnaryKind kind, const float* x, float* y, int64_t count);

// `at` is the activation's output or input, as op::UnaryGrad has it.
void UnaryGradRun(UnaryKind kind, const float* dy, const float* at, float* dx, int64_t count);

}  // namespace snugfit::cpu
