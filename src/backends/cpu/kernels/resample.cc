#include "backends/cpu/kernels/resample.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/resample.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace snugfit::cpu::HWY_NAMESPACE {

void ResampleRows(const SparseMatrix& matrix, int64_t begin, int64_t end, int64_t columns,
                  const float* x, float* y) {
  constexpr int64_t kLeastForVectors = 4;
  for (int64_t row = begin; row < end; ++row) {
    const std::span taps(matrix.taps.data() + matrix.starts[row],
                         matrix.taps.data() + matrix.starts[row + 1]);
    float* const target = y + row * columns;
    if (columns < kLeastForVectors) {
      for (int64_t i = 0; i < columns; ++i) {
        float sum = 0;
        for (const Tap tap : taps) sum += tap.weight * x[tap.position * columns + i];
        target[i] = sum;
      }
      continue;
    }
    ForEachVector(columns, [=](int64_t i, int64_t lanes) HWY_ATTR {
      Vec sum = Zeros();
      for (const Tap tap : taps)
        sum = hn::MulAdd(Splat(tap.weight), Load(x + tap.position * columns + i, lanes), sum);
      Store(sum, target + i, lanes);
    });
  }
}

}  // namespace snugfit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace snugfit::cpu {

void ResampleRows(const SparseMatrix& matrix, int64_t begin, int64_t end, int64_t columns,
                  const float* x, float* y) {
  SNUGFIT_DISPATCH(ResampleRows)(matrix, begin, end, columns, x, y);
}

}  // namespace snugfit::cpu
#endif
