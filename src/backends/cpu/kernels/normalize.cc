#include "backends/cpu/kernels/normalize.h"

#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/normalize.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/kernels/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace snugfit::cpu::HWY_NAMESPACE {
namespace {

// Maps a row's elements to their normalised values.
struct Statistics {
  Vec mean;
  Vec inverse_spread;

  HWY_INLINE Vec Normalized(const float* x, int64_t lanes) const {
    return (Load(x, lanes) - mean) * inverse_spread;
  }
};

// The mean of term(i, lanes), which is zero beyond `lanes`. Summed in bands, for long rows.
template <class Term>
HWY_INLINE Vec MeanOf(int64_t count, const Term& term) {
  constexpr int64_t kBand = 256 * kLanes;
  Vec total = Zeros();
  for (int64_t first = 0; first < count; first += kBand) {
    Vec sums = Zeros();
    ForEachVector(std::min(kBand, count - first),
                  [&](int64_t i, int64_t lanes) HWY_ATTR { sums += term(first + i, lanes); });
    total += sums;
  }
  return hn::SumOfLanes(kFloats, total) / Splat(static_cast<float>(count));
}

// Two passes, since the mean of the squares less the square of the mean can cancel to nothing.
HWY_NOINLINE Statistics Measure(const NormRow& row) {
  const float* x = row.x;
  const Vec mean = !row.centres ? Zeros()
                                : MeanOf(row.count, [=](int64_t i, int64_t lanes)
                                                        HWY_ATTR { return Load(x + i, lanes); });
  const Vec variance = MeanOf(row.count, [=](int64_t i, int64_t lanes) HWY_ATTR {
    const Vec deviation = LoadOr(mean, x + i, lanes) - mean;
    return deviation * deviation;
  });
  return {mean, Splat(1 / std::sqrt(hn::GetLane(variance) + row.epsilon))};
}

HWY_INLINE Vec Scaled(Vec value, const float* scale, int64_t i, int64_t lanes) {
  return scale != nullptr ? value * Load(scale + i, lanes) : value;
}

}  // namespace

void NormalizeRow(const NormRow& row, const float* shift, float* y) {
  const Statistics statistics = Measure(row);
  ForEachVector(row.count, [=](int64_t i, int64_t lanes) HWY_ATTR {
    const Vec scaled = Scaled(statistics.Normalized(row.x + i, lanes), row.scale, i, lanes);
    Store(shift != nullptr ? scaled + Load(shift + i, lanes) : scaled, y + i, lanes);
  });
}

// With n the normalised row and g = dy * scale: dx = (g - mean(g) - n * mean(g * n)) / spread.
void NormalizeGradRow(const NormRow& row, const float* dy, float* dx, float* weight_sums) {
  const Statistics statistics = Measure(row);
  const auto g = [=](int64_t i, int64_t lanes)
                     HWY_ATTR { return Scaled(Load(dy + i, lanes), row.scale, i, lanes); };
  const Vec mean = row.centres ? MeanOf(row.count, g) : Zeros();
  const Vec along = MeanOf(row.count, [=](int64_t i, int64_t lanes) HWY_ATTR {
    return g(i, lanes) * statistics.Normalized(row.x + i, lanes);
  });
  ForEachVector(row.count, [=](int64_t i, int64_t lanes) HWY_ATTR {
    const Vec normalized = statistics.Normalized(row.x + i, lanes);
    if (weight_sums != nullptr) {
      float* of_scale = weight_sums + i;
      float* of_shift = of_scale + row.count;
      Store(hn::MulAdd(Load(dy + i, lanes), normalized, Load(of_scale, lanes)), of_scale, lanes);
      Store(Load(dy + i, lanes) + Load(of_shift, lanes), of_shift, lanes);
    }
    Store(hn::NegMulAdd(normalized, along, g(i, lanes) - mean) * statistics.inverse_spread, dx + i,
          lanes);
  });
}

}  // namespace snugfit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace snugfit::cpu {

void NormalizeRow(const NormRow& row, const float* shift, float* y) {
  SNUGFIT_DISPATCH(NormalizeRow)(row, shift, y);
}

void NormalizeGradRow(const NormRow& row, const float* dy, float* dx, float* weight_sums) {
  SNUGFIT_DISPATCH(NormalizeGradRow)(row, dy, dx, weight_sums);
}

}  // namespace snugfit::cpu
#endif
