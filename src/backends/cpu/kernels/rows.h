#pragma once

#include <cstdint>

#include "backends/cpu/kernels/sink.h"

// Kernels on a matrix of `rows` x `columns` floats whose rows lie `stride` apart.

namespace snugfit::cpu {

void PourRows(const float* source, int64_t stride, int64_t rows, int64_t columns, const Sink& sink);

// To rows that are padded with zeros to whole vectors: a panel for the GEMM core.
void PadRows(const float* source, int64_t stride, int64_t rows, int64_t columns, float* panel);

// Pours one row: `scale` times the sum of the rows.
void SumRows(const float* source, int64_t stride, int64_t rows, int64_t columns, float scale,
             const Sink& sink);

void TransposeRows(const float* source, int64_t stride, int64_t rows, int64_t columns,
                   float* target, int64_t target_stride);

}  // namespace snugfit::cpu
