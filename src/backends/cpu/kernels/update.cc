#include "backends/cpu/kernels/update.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/update.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace snugfit::cpu::HWY_NAMESPACE {

void UpdateWeights(const op::Update& update, const UpdateRates& rates, float gradient_scale,
                   const UpdateArrays& arrays, int64_t count) {
  const Vec step_size = Splat(rates.step_size);
  const Vec variance_scale = Splat(rates.variance_scale);
  const Vec shrink = Splat(rates.shrink);
  const Vec l2 = Splat(rates.l2);
  const Vec scale = Splat(gradient_scale);
  const Vec beta1 = Splat(update.beta1);
  const Vec rest1 = Splat(1 - update.beta1);
  const Vec beta2 = Splat(update.beta2);
  const Vec rest2 = Splat(1 - update.beta2);
  const Vec epsilon = Splat(update.epsilon);

  // `direction` turns a gradient into a step, and keeps the moments as it does.
  const auto descend = [=](const auto& direction) HWY_ATTR {
    ForEachVector(count, [=](int64_t i, int64_t lanes) HWY_ATTR {
      const Vec w = Load(arrays.weights + i, lanes);
      const Vec g = hn::MulAdd(l2, w, Load(arrays.gradient + i, lanes) * scale);
      Store(hn::NegMulAdd(step_size, direction(g, i, lanes), w * shrink), arrays.weights + i,
            lanes);
    });
  };
  if (arrays.second_moment != nullptr) {
    descend([=](Vec g, int64_t i, int64_t lanes) HWY_ATTR {
      const Vec m = hn::MulAdd(beta1, Load(arrays.first_moment + i, lanes), rest1 * g);
      const Vec v = hn::MulAdd(beta2, Load(arrays.second_moment + i, lanes), rest2 * g * g);
      Store(m, arrays.first_moment + i, lanes);
      Store(v, arrays.second_moment + i, lanes);
      return m / (hn::Sqrt(v * variance_scale) + epsilon);
    });
  } else if (arrays.first_moment != nullptr) {
    descend([=](Vec g, int64_t i, int64_t lanes) HWY_ATTR {
      const Vec m = hn::MulAdd(beta1, Load(arrays.first_moment + i, lanes), g);
      Store(m, arrays.first_moment + i, lanes);
      return m;
    });
  } else {
    descend([](Vec g, int64_t /*i*/, int64_t /*lanes*/) HWY_ATTR { return g; });
  }
}

double SumOfSquares(const float* values, int64_t count) {
  constexpr int64_t kBlock = 1024;  // summed in float, and the blocks in double
  double total = 0;
  for (int64_t begin = 0; begin < count; begin += kBlock) {
    Vec sum = Zeros();
    ForEachVector(std::min(kBlock, count - begin), [&](int64_t i, int64_t lanes) HWY_ATTR {
      const Vec value = Load(values + begin + i, lanes);
      sum = hn::MulAdd(value, value, sum);
    });
    total += Sum(sum);
  }
  return total;
}

bool AllFinite(const float* values, int64_t count) {
  auto finite = hn::IsFinite(Zeros());
  ForEachVector(count, [&](int64_t i, int64_t lanes) HWY_ATTR {
    finite = hn::And(finite, hn::IsFinite(Load(values + i, lanes)));
  });
  return hn::AllTrue(kFloats, finite);
}

}  // namespace snugfit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace snugfit::cpu {

void UpdateWeights(const op::Update& update, const UpdateRates& rates, float gradient_scale,
                   const UpdateArrays& arrays, int64_t count) {
  SNUGFIT_DISPATCH(UpdateWeights)(update, rates, gradient_scale, arrays, count);
}

double SumOfSquares(const float* values, int64_t count) {
  return SNUGFIT_DISPATCH(SumOfSquares)(values, count);
}

bool AllFinite(const float* values, int64_t count) {
  return SNUGFIT_DISPATCH(AllFinite)(values, count);
}

}  // namespace snugfit::cpu
#endif
