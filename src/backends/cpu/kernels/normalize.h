#pragma once

#include <cstdint>

// Layer and RMS normalisation. An output may be `x` or `dy`.

namespace snugfit::cpu {

struct NormRow {
  const float* x;
  const float* scale;  // may be null
  int64_t count;
  bool centres;
  float epsilon;
};

// `shift` may be null.
void NormalizeRow(const NormRow& row, const float* shift, float* y);

// Adds the gradients of the scale and then of the shift to `weight_sums`, unless that is null.
void NormalizeGradRow(const NormRow& row, const float* dy, float* dx, float* weight_sums);

}  // namespace snugfit::cpu
