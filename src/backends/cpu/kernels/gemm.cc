#include "backends/cpu/kernels/gemm.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/gemm.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/kernels/gemm-inl.h"

HWY_BEFORE_NAMESPACE();
namespace snugfit::cpu::HWY_NAMESPACE {

HWY_INLINE void PrefetchUpcoming(const Upcoming& weights, int64_t first_row, int64_t rows) {
  constexpr int64_t kLineFloats = 16;
  const int64_t end = std::min((first_row + rows) * weights.floats_per_row, weights.floats);
  for (int64_t at = first_row * weights.floats_per_row; at < end;) {
    const int64_t run = at / weights.run_floats;
    const int64_t skipped = run * (weights.stride - weights.run_floats);
    for (; at < std::min(end, (run + 1) * weights.run_floats); at += kLineFloats) {
      PrefetchAhead(weights.first, skipped + at);
    }
  }
}

template <int R, int V>
HWY_INLINE void Accumulate(Tile<R, V>& tile, const RowMajorA& a, int64_t row, const float* b) {
  if (a.upcoming.floats > 0) PrefetchUpcoming(a.upcoming, row, R);
  const float* rows[R];
  SNUGFIT_UNROLL for (int r = 0; r < R; ++r) rows[r] = a.a + a.row_offsets[row + r];
  for (const int64_t run : a.run_offsets) {
    for (int64_t k = run, end = run + a.run_length; k != end; ++k, b += V * kLanes) {
      AddOuterProduct(tile, [&](int r) { return rows[r][k]; }, b);
    }
  }
}

template <int R, int V>
HWY_INLINE void Accumulate(Tile<R, V>& tile, const ColumnMajorA& a, int64_t row, const float* b) {
  for (const int64_t offset : a.depth_offsets) {
    const float* column = a.a + row + offset;
    PrefetchAhead(column, a.prefetch_distance);
    AddOuterProduct(tile, [&](int r) { return column[r]; }, b);
    b += V * kLanes;
  }
}

void MultiplyRowMajor(const RowMajorA& a, const float* panel, int64_t columns, const Sink& sink,
                      const int32_t* sink_rows) {
  Multiply(a, std::ssize(a.row_offsets), {panel, columns, sink, sink_rows});
}

void MultiplyColumnMajor(const ColumnMajorA& a, const float* panel, int64_t columns,
                         const Sink& sink) {
  Multiply(a, a.rows, {panel, columns, sink, nullptr});
}

}  // namespace snugfit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace snugfit::cpu {

void MultiplyPanel(const RowMajorA& a, const float* panel, int64_t columns, const Sink& sink,
                   const int32_t* sink_rows) {
  SNUGFIT_DISPATCH(MultiplyRowMajor)(a, panel, columns, sink, sink_rows);
}

void MultiplyPanel(const ColumnMajorA& a, const float* panel, int64_t columns, const Sink& sink) {
  SNUGFIT_DISPATCH(MultiplyColumnMajor)(a, panel, columns, sink);
}

}  // namespace snugfit::cpu
#endif
