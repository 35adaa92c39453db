#include "backends/cpu/kernels/reduce.h"

#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/reduce.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/kernels/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace snugfit::cpu::HWY_NAMESPACE {
namespace {

// Partial results are folded in after this many steps, which keeps a walk down the columns in cache
// and the chains of rounding errors short.
constexpr int64_t kBand = 256;

template <ReduceKind Kind>
struct Reducer {
  static HWY_INLINE Vec Identity() {
    constexpr float kInfinite = std::numeric_limits<float>::infinity();
    if (Kind == ReduceKind::kSum) return Zeros();
    return Splat(Kind == ReduceKind::kProd ? 1 : Kind == ReduceKind::kMin ? kInfinite : -kInfinite);
  }

  static HWY_INLINE Vec Combine(Vec a, Vec b) {
    if (Kind == ReduceKind::kSum) return a + b;
    if (Kind == ReduceKind::kProd) return a * b;
    return Kind == ReduceKind::kMin ? MinOrNan(a, b) : MaxOrNan(a, b);
  }

  // Two chains at once hide the latency of each.
  static HWY_INLINE Vec Column(const float* x, int64_t stride, int64_t rows, int64_t lanes) {
    Vec even = Identity();
    Vec odd = rows % 2 == 1 ? Load(x + (rows - 1) * stride, lanes) : Identity();
    for (int64_t row = 0; row + 1 < rows; row += 2) {
      even = Combine(even, Load(x + row * stride, lanes));
      odd = Combine(odd, Load(x + (row + 1) * stride, lanes));
    }
    return Combine(even, odd);
  }

  // Into `y`, or onto it if it `continues`.
  static HWY_NOINLINE void Rows(const float* x, int64_t stride, int64_t rows, int64_t columns,
                                float scale, bool continues, float* y) {
    for (int64_t row = 0; row == 0 || row < rows; row += kBand) {
      const Vec factor = Splat(row + kBand >= rows ? scale : 1);
      ForEachVector(columns, [&](int64_t i, int64_t lanes) HWY_ATTR {
        const Vec band = Column(x + row * stride + i, stride, std::min(kBand, rows - row), lanes);
        Store((continues || row > 0 ? Combine(Load(y + i, lanes), band) : band) * factor, y + i,
              lanes);
      });
    }
  }

  static HWY_INLINE float Run(const float* x, int64_t count) {
    const int64_t vectors = count / kLanes;
    Vec total = LoadOr(Identity(), x + vectors * kLanes, count % kLanes);
    for (int64_t first = 0; first < vectors; first += kBand) {
      total = Combine(total,
                      Column(x + first * kLanes, kLanes, std::min(kBand, vectors - first), kLanes));
    }
    SNUGFIT_UNROLL for (int64_t left = kLanes; left > 1; left /= 2) {
      total = Combine(hn::ConcatEven(kFloats, total, total), hn::ConcatOdd(kFloats, total, total));
    }
    return hn::GetLane(total);
  }

  static void Reduce(const float* x, const ReduceShape& shape, float scale, float* y) {
    const auto [outer, count, inner, stride] = shape;
    for (int64_t i = 0; i < outer; ++i, x += count * stride, y += inner) {
      if (stride == 1) {
        *y = Run(x, count) * scale;
      } else if (inner == stride && inner < kLanes && count >= 4 * kLanes) {
        // Short rows fill vectors when kLanes of them are taken as one.
        float folded[kLanes * kLanes];
        Rows(x, inner * kLanes, count / kLanes, inner * kLanes, 1, false, folded);
        Rows(folded, inner, kLanes, inner, 1, false, y);
        Rows(x + (count - count % kLanes) * inner, inner, count % kLanes, inner, scale, true, y);
      } else {
        Rows(x, stride, count, inner, scale, false, y);
      }
    }
  }
};

}  // namespace

void ReduceMiddle(ReduceKind kind, const float* x, const ReduceShape& shape, float scale,
                  float* y) {
  if (kind == ReduceKind::kMax) return Reducer<ReduceKind::kMax>::Reduce(x, shape, scale, y);
  if (kind == ReduceKind::kMin) return Reducer<ReduceKind::kMin>::Reduce(x, shape, scale, y);
  if (kind == ReduceKind::kProd) return Reducer<ReduceKind::kProd>::Reduce(x, shape, scale, y);
  Reducer<ReduceKind::kSum>::Reduce(x, shape, scale, y);
}

}  // namespace snugfit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace snugfit::cpu {

void ReduceMiddle(ReduceKind kind, const float* x, const ReduceShape& shape, float scale,
                  float* y) {
  SNUGFIT_DISPATCH(ReduceMiddle)(kind, x, shape, scale, y);
}

}  // namespace snugfit::cpu
#endif
