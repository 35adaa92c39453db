#pragma once

#include <cstdint>

#include "graph/ops/resample.h"

namespace snugfit::cpu {

// Rows `begin` to `end` of y = matrix * x, where the rows of both have `columns` elements.
void ResampleRows(const SparseMatrix& matrix, int64_t begin, int64_t end, int64_t columns,
                  const float* x, float* y);

}  // namespace snugfit::cpu
