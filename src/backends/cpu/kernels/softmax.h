#pragma once

#include <cstdint>

// Each works on one row. An output may be one of the inputs.

namespace snugfit::cpu {

// y = scale * softmax(x), unless `y` is null. Returns log(sum(exp(x))).
float SoftmaxRow(const float* x, int64_t count, float scale, float* y);

}  // namespace snugfit::cpu
