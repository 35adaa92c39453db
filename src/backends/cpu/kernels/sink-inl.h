// Writes register tiles to a Sink. Included once for each target.
#if defined(SNUGFIT_SINK_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SNUGFIT_SINK_INL_H
#undef SNUGFIT_SINK_INL_H
#else
#define SNUGFIT_SINK_INL_H
#endif

#include "backends/cpu/kernels/sink.h"
#include "backends/cpu/kernels/vector-inl.h"

#ifndef SNUGFIT_FOR_TILE
#define SNUGFIT_FOR_TILE(r, v) \
  SNUGFIT_UNROLL for (int r = 0; (r) < R; ++(r)) SNUGFIT_UNROLL for (int v = 0; (v) < V; ++(v))
#endif

HWY_BEFORE_NAMESPACE();
namespace snugfit::cpu::HWY_NAMESPACE {

inline constexpr int64_t kMaskBytes = (kLanes + 7) / 8;

template <int R, int V>
struct Tile {
  Vec at[R][V];

  HWY_INLINE void Clear() { SNUGFIT_FOR_TILE(r, v) at[r][v] = Zeros(); }

  // Row r goes to row row_of(r) of the sink, from `column` on. The last vector has `lanes` lanes.
  template <class RowOf>
  HWY_INLINE void Pour(const Sink& sink, const RowOf& row_of, int64_t column, int64_t lanes) {
    const auto lanes_of = [lanes](int v) { return v + 1 == V ? lanes : kLanes; };
    int64_t rows[R];
    SNUGFIT_UNROLL for (int r = 0; r < R; ++r) rows[r] = row_of(r);

    if (const float* bias = sink.bias) {
      SNUGFIT_FOR_TILE(r, v) at[r][v] += Load(bias + column + v * kLanes, lanes_of(v));
    }
    if (const float* addend = sink.addend) {
      SNUGFIT_FOR_TILE(r, v) {
        at[r][v] += Load(addend + column + rows[r] * sink.addend_stride + v * kLanes, lanes_of(v));
      }
    }
    const int64_t mask_column = column / kLanes * kMaskBytes;
    const int64_t mask_stride = sink.mask_stride;
    if (sink.clamp.active) {
      const Vec low = Splat(sink.clamp.low);
      const Vec high = Splat(sink.clamp.high);
      if (uint8_t* mask = sink.mask_out) {
        SNUGFIT_FOR_TILE(r, v) {
          hn::StoreMaskBits(kFloats, hn::And(at[r][v] > low, at[r][v] < high),
                            mask + mask_column + rows[r] * mask_stride + v * kMaskBytes);
        }
      }
      SNUGFIT_FOR_TILE(r, v) at[r][v] = ClampKeepingNan(at[r][v], low, high);
    } else if (const uint8_t* mask = sink.mask_in) {
      SNUGFIT_FOR_TILE(r, v) {
        const uint8_t* bits = mask + mask_column + rows[r] * mask_stride + v * kMaskBytes;
        at[r][v] = hn::IfThenElseZero(hn::LoadMaskBits(kFloats, bits), at[r][v]);
      }
    }
    float* const data = sink.data + column;
    const int64_t stride = sink.stride;
    SNUGFIT_FOR_TILE(r, v) Store(at[r][v], data + rows[r] * stride + v * kLanes, lanes_of(v));
  }

 private:
  // A NaN has to reach the loss, which is where a step is checked.
  static HWY_INLINE Vec ClampKeepingNan(Vec value, Vec low, Vec high) {
#if HWY_ARCH_X86
    return hn::Min(high, hn::Max(low, value));  // these return their second operand for a NaN
#else
    value = hn::IfThenElse(value < low, low, value);
    return hn::IfThenElse(value > high, high, value);
#endif
  }
};

HWY_INLINE void PourVector(Vec value, const Sink& sink, int64_t row, int64_t column,
                           int64_t lanes) {
  Tile<1, 1>{value}.Pour(sink, [row](int) { return row; }, column, lanes);
}

}  // namespace snugfit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
