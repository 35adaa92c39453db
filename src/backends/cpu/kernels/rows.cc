#include "backends/cpu/kernels/rows.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/rows.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/kernels/sink-inl.h"

HWY_BEFORE_NAMESPACE();
namespace snugfit::cpu::HWY_NAMESPACE {
namespace {

// Four sums at once hide the latency of an addition.
HWY_INLINE Vec SumColumn(const float* source, int64_t stride, int64_t rows, int64_t lanes) {
  Vec sums[4] = {Zeros(), Zeros(), Zeros(), Zeros()};
  int64_t row = 0;
  for (; row + 4 <= rows; row += 4) {
    SNUGFIT_UNROLL for (int i = 0; i < 4; ++i) sums[i] += Load(source + (row + i) * stride, lanes);
  }
  for (; row < rows; ++row) sums[0] += Load(source + row * stride, lanes);
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

// Separating even from odd lanes rotates the bits of an element's index by one. After log2(kLanes)
// rounds its row and column have changed places.
HWY_INLINE void TransposeSquare(Vec (&square)[kLanes]) {
  SNUGFIT_UNROLL for (int span = 1; span < kLanes; span *= 2) {
    Vec next[kLanes];
    SNUGFIT_UNROLL for (int i = 0; i < kLanes / 2; ++i) {
      next[i] = hn::ConcatEven(kFloats, square[2 * i + 1], square[2 * i]);
      next[i + kLanes / 2] = hn::ConcatOdd(kFloats, square[2 * i + 1], square[2 * i]);
    }
    SNUGFIT_UNROLL for (int i = 0; i < kLanes; ++i) square[i] = next[i];
  }
}

HWY_INLINE void TransposeBlock(const float* source, int64_t stride, int64_t rows, int64_t columns,
                               float* target, int64_t target_stride) {
  Vec square[kLanes];
  SNUGFIT_UNROLL for (int i = 0; i < kLanes; ++i) {
    square[i] = i < rows ? Load(source + i * stride, columns) : Zeros();
  }
  TransposeSquare(square);
  SNUGFIT_UNROLL for (int i = 0; i < kLanes; ++i) {
    if (i < columns) Store(square[i], target + i * target_stride, rows);
  }
}

// Colour planes to pixels, where a square would be nearly empty. Gives how many were done.
HWY_INLINE int64_t InterleaveThree(const float* planes, int64_t stride, int64_t count,
                                   float* pixels) {
  int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes) {
    hn::StoreInterleaved3(Load(planes + i), Load(planes + stride + i),
                          Load(planes + 2 * stride + i), kFloats, pixels + 3 * i);
  }
  return i;
}

}  // namespace

void PourRows(const float* source, int64_t stride, int64_t rows, int64_t columns, const Sink& to) {
  const Sink sink = to;  // a local copy stays in registers across the stores
  for (int64_t row = 0; row < rows; ++row) {
    ForEachVector(columns, [&](int64_t column, int64_t lanes) HWY_ATTR {
      PourVector(Load(source + row * stride + column, lanes), sink, row, column, lanes);
    });
  }
}

void PadRows(const float* source, int64_t stride, int64_t rows, int64_t columns, float* panel) {
  for (int64_t row = 0; row < rows; ++row) {
    ForEachVector(columns, [&](int64_t column, int64_t lanes) HWY_ATTR {
      Store(Load(source + row * stride + column, lanes), panel);
      panel += kLanes;
    });
  }
}

void SumRows(const float* source, int64_t stride, int64_t rows, int64_t columns, float scale,
             const Sink& sink) {
  // Bands keep the walk down each column in cache, and shorten the chains of rounding errors.
  constexpr int64_t kBandRows = 256;
  int64_t row = 0;
  do {
    const int64_t count = std::min(kBandRows, rows - row);
    const Sink pass = sink.ForPass(row == 0, row + count == rows);
    ForEachVector(columns, [&](int64_t column, int64_t lanes) HWY_ATTR {
      const Vec sum = SumColumn(source + row * stride + column, stride, count, lanes);
      PourVector(sum * Splat(scale), pass, 0, column, lanes);
    });
    row += count;
  } while (row < rows);
}

void TransposeRows(const float* source, int64_t stride, int64_t rows, int64_t columns,
                   float* target, int64_t target_stride) {
  const int64_t done =
      rows == 3 && target_stride == 3 ? InterleaveThree(source, stride, columns, target) : 0;
  for (int64_t row = 0; row < rows; row += kLanes) {
    for (int64_t column = done; column < columns; column += kLanes) {
      const float* from = source + row * stride + column;
      float* to = target + column * target_stride + row;
      if (row + kLanes <= rows && column + kLanes <= columns) {
        TransposeBlock(from, stride, kLanes, kLanes, to, target_stride);
      } else {
        TransposeBlock(from, stride, std::min(kLanes, rows - row),
                       std::min(kLanes, columns - column), to, target_stride);
      }
    }
  }
}

}  // namespace snugfit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace snugfit::cpu {

void PourRows(const float* source, int64_t stride, int64_t rows, int64_t columns,
              const Sink& sink) {
  SNUGFIT_DISPATCH(PourRows)(source, stride, rows, columns, sink);
}

void PadRows(const float* source, int64_t stride, int64_t rows, int64_t columns, float* panel) {
  SNUGFIT_DISPATCH(PadRows)(source, stride, rows, columns, panel);
}

void SumRows(const float* source, int64_t stride, int64_t rows, int64_t columns, float scale,
             const Sink& sink) {
  SNUGFIT_DISPATCH(SumRows)(source, stride, rows, columns, scale, sink);
}

void TransposeRows(const float* source, int64_t stride, int64_t rows, int64_t columns,
                   float* target, int64_t target_stride) {
  SNUGFIT_DISPATCH(TransposeRows)(source, stride, rows, columns, target, target_stride);
}

}  // namespace snugfit::cpu
#endif
