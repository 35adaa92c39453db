#pragma once

#include <cstdint>

#include "graph/ops/reduce.h"

namespace snugfit::cpu {

// [outer, count, inner], with `stride` elements from one row of `inner` to the next.
struct ReduceShape {
  int64_t outer;
  int64_t count;
  int64_t inner;
  int64_t stride;
};

// Reduces the middle axis and multiplies by `scale`. A mean is a sum here.
void ReduceMiddle(ReduceKind kind, const float* x, const ReduceShape& shape, float scale, float* y);

}  // namespace snugfit::cpu
