#pragma once

#include <cstdint>

// Each works on one row. An output may be one of the inputs.

namespace snugfit::cpu {

// log(sum(exp(x))) is largest + log(sum). Kept apart, large logits lose no digits.
struct Exponentials {
  float largest;
  float sum;  // of exp(x - largest)
};

// y = scale * softmax(x), unless `y` is null.
Exponentials SoftmaxRow(const float* x, int64_t count, float scale, float* y);

// dx = scale * y * (dy - sum(dy * y))
void SoftmaxGradRow(const float* dy, const float* y, int64_t count, float scale, float* dx);

// dx = dy - exp(y) * sum(dy)
void LogSoftmaxGradRow(const float* dy, const float* y, int64_t count, float* dx);

}  // namespace snugfit::cpu
