#pragma once

#include <cstdint>

#include "graph/ops/elementwise.h"

// Arithmetic one element at a time, for what has no vector kernel. It exists in three wide types
// only, which keeps it small: narrower ones are converted before and after.

namespace snugfit::cpu {

// float64, int64 or uint64.
DType WideType(DType dtype);

double ApplyUnary(UnaryKind kind, double x);
double ApplyBinary(BinaryKind kind, double a, double b);  // a comparison gives 1 or 0

// Runs of a wide type. An operand's step is 1, or 0 to repeat one element.
void PlainUnaryRun(UnaryKind kind, DType dtype, const void* x, void* y, int64_t count);
void PlainBinaryRun(BinaryKind kind, DType dtype, const void* a, int64_t a_step, const void* b,
                    int64_t b_step, void* y, int64_t count);

}  // namespace snugfit::cpu
