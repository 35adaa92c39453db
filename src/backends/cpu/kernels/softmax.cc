#include "backends/cpu/kernels/softmax.h"

#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/softmax.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/kernels/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace snugfit::cpu::HWY_NAMESPACE {

Exponentials SoftmaxRow(const float* x, int64_t count, float scale, float* y) {
  const Vec lowest = Splat(-std::numeric_limits<float>::infinity());
  Vec largest = lowest;
  ForEachVector(count, [&](int64_t i, int64_t lanes)
                           HWY_ATTR { largest = hn::Max(largest, LoadOr(lowest, x + i, lanes)); });
  largest = hn::MaxOfLanes(kFloats, largest);
  Vec sums = Zeros();
  ForEachVector(count, [&](int64_t i, int64_t lanes) HWY_ATTR {
    const Vec power = Exp(LoadOr(lowest, x + i, lanes) - largest);
    sums += power;
    if (y != nullptr) Store(power, y + i, lanes);
  });
  const float sum = Sum(sums);
  if (y != nullptr) {
    ForEachVector(count, [&](int64_t i, int64_t lanes) HWY_ATTR {
      Store(Load(y + i, lanes) * Splat(scale / sum), y + i, lanes);
    });
  }
  return {hn::GetLane(largest), sum};
}

void SoftmaxGradRow(const float* dy, const float* y, int64_t count, float scale, float* dx) {
  Vec products = Zeros();
  ForEachVector(count, [&](int64_t i, int64_t lanes) HWY_ATTR {
    products = hn::MulAdd(Load(dy + i, lanes), Load(y + i, lanes), products);
  });
  const Vec expected = hn::SumOfLanes(kFloats, products);
  ForEachVector(count, [&](int64_t i, int64_t lanes) HWY_ATTR {
    Store((Load(dy + i, lanes) - expected) * Load(y + i, lanes) * Splat(scale), dx + i, lanes);
  });
}

void LogSoftmaxGradRow(const float* dy, const float* y, int64_t count, float* dx) {
  Vec sums = Zeros();
  ForEachVector(count, [&](int64_t i, int64_t lanes) HWY_ATTR { sums += Load(dy + i, lanes); });
  const Vec total = hn::SumOfLanes(kFloats, sums);
  ForEachVector(count, [&](int64_t i, int64_t lanes) HWY_ATTR {
    Store(hn::NegMulAdd(Exp(Load(y + i, lanes)), total, Load(dy + i, lanes)), dx + i, lanes);
  });
}

}  // namespace snugfit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace snugfit::cpu {

Exponentials SoftmaxRow(const float* x, int64_t count, float scale, float* y) {
  return SNUGFIT_DISPATCH(SoftmaxRow)(x, count, scale, y);
}

void SoftmaxGradRow(const float* dy, const float* y, int64_t count, float scale, float* dx) {
  SNUGFIT_DISPATCH(SoftmaxGradRow)(dy, y, count, scale, dx);
}

void LogSoftmaxGradRow(const float* dy, const float* y, int64_t count, float* dx) {
  SNUGFIT_DISPATCH(LogSoftmaxGradRow)(dy, y, count, dx);
}

}  // namespace snugfit::cpu
#endif
