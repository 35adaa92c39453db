#include "backends/cpu/kernels/softmax.h"

#include <cmath>
#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/softmax.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/kernels/vector-inl.h"

#include <hwy/contrib/math/math-inl.h>

HWY_BEFORE_NAMESPACE();
namespace snugfit::cpu::HWY_NAMESPACE {

float SoftmaxRow(const float* x, int64_t count, float scale, float* y) {
  Vec largest = Splat(-std::numeric_limits<float>::infinity());
  ForEachVector(count, [&](int64_t i, int64_t lanes) HWY_ATTR {
    largest =
        hn::Max(largest, hn::IfThenElse(hn::FirstN(kFloats, lanes), Load(x + i, lanes), largest));
  });
  largest = hn::MaxOfLanes(kFloats, largest);
  Vec sums = Zeros();
  ForEachVector(count, [&](int64_t i, int64_t lanes) HWY_ATTR {
    const Vec shifted = Load(x + i, lanes) - largest;
    const Vec power = hn::IfThenElse(hn::IsNaN(shifted), shifted, hn::Exp(kFloats, shifted));
    sums += hn::IfThenElseZero(hn::FirstN(kFloats, lanes), power);
    if (y != nullptr) Store(power, y + i, lanes);
  });
  const float sum = Sum(sums);
  if (y != nullptr) {
    ForEachVector(count, [&](int64_t i, int64_t lanes) HWY_ATTR {
      Store(Load(y + i, lanes) * Splat(scale / sum), y + i, lanes);
    });
  }
  return hn::GetLane(largest) + std::log(sum);
}

}  // namespace snugfit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace snugfit::cpu {

HWY_EXPORT(SoftmaxRow);

float SoftmaxRow(const float* x, int64_t count, float scale, float* y) {
  return HWY_DYNAMIC_DISPATCH(SoftmaxRow)(x, count, scale, y);
}

}  // namespace snugfit::cpu
#endif
