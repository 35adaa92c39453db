#pragma once

#include <cstdint>

#include "graph/ops/update.h"

namespace snugfit::cpu {

// Weights, gradient and moments share a layout, so an update sees only elements. Zero padding has a
// zero gradient, and so stays zero.
struct UpdateArrays {
  float* weights;
  const float* gradient;
  float* first_moment;   // null for plain SGD
  float* second_moment;  // null unless Adam
};

void UpdateWeights(const op::Update& update, const UpdateRates& rates, float gradient_scale,
                   const UpdateArrays& arrays, int64_t count);

double SumOfSquares(const float* values, int64_t count);

bool AllFinite(const float* values, int64_t count);

}  // namespace snugfit::cpu
