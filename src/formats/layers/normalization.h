#pragma once

#include "graph/graph.h"

// Channels come last, and what has a value for each channel is [C]. Scales and shifts are marked
// as weights.

namespace snugfit {

Value ScaleAndShift(Value x, Value scale, Value shift);

// With stored statistics, which never train.
Value BatchNorm(Value x, Value scale, Value shift, Value mean, Value variance, float epsilon);

// x [N, ..., C]. Each sample is normalised over its positions and the channels of each group. With
// a group for each channel, this is instance normalisation.
Value StandardizeGroups(Value x, int64_t groups, float epsilon);
Value GroupNorm(Value x, int64_t groups, Value scale, Value shift, float epsilon);

// Subtracts the mean over `axes`, and divides by sqrt(variance + epsilon).
Value Standardize(Value x, const std::vector<int64_t>& axes, float epsilon);

// x / (bias + alpha * the sum of squares from `before` channels below to `after` above)^beta.
Value LocalResponseNorm(Value x, int64_t before, int64_t after, float bias, float alpha,
                        float beta);

// x / max(its L1 or L2 norm along `axis`, epsilon).
Value LpNormalize(Value x, int64_t p, int64_t axis, float epsilon);

}  // namespace snugfit
