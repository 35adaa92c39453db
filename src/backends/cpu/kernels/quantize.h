#pragma once

#include "graph/ops/integer.h"

namespace snugfit::cpu {

// For 8-bit and 16-bit integers.
void QuantizeRun(const float* x, const Grid& grid, Rounding rounding, std::byte* y, int64_t count);
// To the uint8 grid that just holds `x` and zero. `grid` gets its scale and its zero point.
void QuantizeByRange(const float* x, uint8_t* y, int64_t count, float* grid);
void DequantizeRun(const std::byte* x, const Grid& grid, float* y, int64_t count);
void DequantizeBlockRun(BlockFormat format, const std::byte* x, float* y, int64_t blocks);

// y[i] = the dot product of `x` with row i of the weights, which are int8 without a `format`. Such
// rows are at least as long as a vector.
void DotQuantizedRows(const float* x, int64_t depth, const std::byte* weights,
                      std::optional<BlockFormat> format, int64_t rows, float* y);

}  // namespace snugfit::cpu
