#pragma once

#include "backends/cpu/kernels/sweep.h"
#include "graph/ops/integer.h"

// Kernels from 8-bit tensors to 8-bit tensors.

namespace snugfit::cpu {

// An operand's step is 1, or 0 to repeat one element. `y` may be one of the inputs.
void IntegerBinaryRun(const op::IntegerBinary& op, const uint8_t* a, int64_t a_step,
                      const uint8_t* b, int64_t b_step, uint8_t* y, int64_t count);
void LookUpRun(const uint8_t* table, const uint8_t* x, uint8_t* y, int64_t count);

// Some `rows` of one image's result.
void IntegerAveragePool(const op::IntegerAveragePool& op, const Sweep& sweep, Interval rows,
                        int64_t channels, const uint8_t* x, uint8_t* y);
void IntegerMaxPool(DType dtype, const Sweep& sweep, Interval rows, int64_t channels,
                    const uint8_t* x, uint8_t* y);

}  // namespace snugfit::cpu
