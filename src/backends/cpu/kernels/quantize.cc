#include "backends/cpu/kernels/quantize.h"

#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/quantize.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/kernels/quantize-inl.h"

HWY_BEFORE_NAMESPACE();
namespace snugfit::cpu::HWY_NAMESPACE {
namespace {

template <class Visitor>
HWY_INLINE void VisitNarrow(DType dtype, const Visitor& visit) {
  if (dtype == DType::kInt8) return visit(int8_t{});
  if (dtype == DType::kUint8) return visit(uint8_t{});
  return dtype == DType::kInt16 ? visit(int16_t{}) : visit(uint16_t{});
}

template <class T>
void QuantizeAs(const float* x, const Grid& grid, Rounding rounding, T* y, int64_t count) {
  const Vec scale = Splat(grid.scale);
  const Vec zero = Splat(kRounder + static_cast<float>(grid.zero_point));
  const Vec low = Splat(kRounder + std::numeric_limits<T>::min());
  const Vec high = Splat(kRounder + std::numeric_limits<T>::max());
  const Vec nearly_half = Splat(0x1.fffffep-2F);
  ForEachVector(count, [&](int64_t i, int64_t lanes) HWY_ATTR {
    Vec steps = Load(x + i, lanes) / scale;
    steps = hn::IfThenElseZero(steps == steps, steps);  // NOLINT(misc-redundant-expression): NaN
    steps = rounding == Rounding::kHalfEven
                ? hn::Round(steps)
                : hn::Trunc(steps + hn::CopySignToAbs(nearly_half, steps));
    StoreRounded(hn::Min(hn::Max(steps + zero, low), high), y + i, lanes);
  });
}

// Calls body(index, integers as floats) for each vector of a block, and returns its scale.
template <class Body>
HWY_INLINE Vec ForEachVectorOfBlock(BlockFormat format, const std::byte* block, const Body& body) {
  constexpr int64_t kHalf = kBlockElements / 2;
  if (format == BlockFormat::kQ8) {
    SNUGFIT_UNROLL for (int64_t i = 0; i < kBlockElements; i += kLanes) {
      body(i, LoadAsFloats(reinterpret_cast<const int8_t*>(block) + 2 + i));
    }
  } else {
    // The low halves of the bytes come first, and each number is stored plus 8.
    SNUGFIT_UNROLL for (int64_t i = 0; i < kHalf; i += kLanes) {
      const WordVec pairs = LoadIntegers(reinterpret_cast<const uint8_t*>(block) + 2 + i);
      body(i, hn::ConvertTo(kFloats, pairs & hn::Set(kWords, 15)) - Splat(8));
      body(kHalf + i, hn::ConvertTo(kFloats, hn::ShiftRight<4>(pairs)) - Splat(8));
    }
  }
  uint16_t bits = 0;
  std::memcpy(&bits, block, sizeof(bits));
  return hn::PromoteTo(kFloats, hn::BitCast(hn::Rebind<hwy::float16_t, Floats>(),
                                            hn::Set(hn::Rebind<uint16_t, Floats>(), bits)));
}

float DotBlocks(const float* x, int64_t depth, const std::byte* row, BlockFormat format) {
  Vec sum = Zeros();
  for (int64_t k = 0; k < depth; k += kBlockElements, row += BytesOfBlock(format)) {
    Vec part = Zeros();
    const Vec scale = ForEachVectorOfBlock(format, row, [&](int64_t i, Vec steps) HWY_ATTR {
      part = hn::MulAdd(Load(x + k + i), steps, part);
    });
    sum = hn::MulAdd(part, scale, sum);
  }
  return Sum(sum);
}

// The last vector overlaps the one before it, and `tail` is zero where it does.
template <int R>
HWY_INLINE void DotInt8(const float* x, int64_t depth, Vec tail, const int8_t* rows, float* y) {
  const int64_t last = depth - kLanes;
  Vec sums[R];
  SNUGFIT_UNROLL for (int r = 0; r < R; ++r) sums[r] = tail * LoadAsFloats(rows + r * depth + last);
  for (int64_t k = 0; k < last; k += kLanes) {
    const Vec some = Load(x + k);
    SNUGFIT_UNROLL for (int r = 0; r < R; ++r) {
      sums[r] = hn::MulAdd(some, LoadAsFloats(rows + r * depth + k), sums[r]);
    }
  }
  SNUGFIT_UNROLL for (int r = 0; r < R; ++r) y[r] = Sum(sums[r]);
}

}  // namespace

void QuantizeAll(const float* x, const Grid& grid, Rounding rounding, std::byte* y, int64_t count) {
  VisitNarrow(grid.dtype, [&](auto zero) HWY_ATTR {
    QuantizeAs(x, grid, rounding, reinterpret_cast<decltype(zero)*>(y), count);
  });
}

void QuantizeToFit(const float* x, uint8_t* y, int64_t count, float* grid) {
  Vec least = Zeros();
  Vec most = Zeros();
  ForEachVector(count, [&](int64_t i, int64_t lanes) HWY_ATTR __attribute__((always_inline)) {
    const Vec some = Load(x + i, lanes);
    least = hn::Min(least, some);
    most = hn::Max(most, some);
  });
  const float low = hn::GetLane(hn::MinOfLanes(kFloats, least));
  const float high = hn::GetLane(hn::MaxOfLanes(kFloats, most));
  grid[0] = std::max((high - low) / UINT8_MAX, std::numeric_limits<float>::min());
  grid[1] = std::rint(-low / grid[0]);
  const Vec inverse = Splat(1 / grid[0]);
  const Vec zero = Splat(grid[1]);
  ForEachVector(count, [&](int64_t i, int64_t lanes) HWY_ATTR __attribute__((always_inline)) {
    StoreClamped(hn::MulAdd(Load(x + i, lanes), inverse, zero), Splat(kRounder),
                 Splat(kRounder + UINT8_MAX), y + i, lanes);
  });
}

void DequantizeAll(const std::byte* x, const Grid& grid, float* y, int64_t count) {
  const Vec scale = Splat(grid.scale);
  const Vec zero_point = Splat(static_cast<float>(grid.zero_point));
  VisitNarrow(grid.dtype, [&](auto zero) HWY_ATTR {
    const auto* integers = reinterpret_cast<const decltype(zero)*>(x);
    ForEachVector(count, [&](int64_t i, int64_t lanes) HWY_ATTR {
      Store((LoadAsFloats(integers + i, lanes) - zero_point) * scale, y + i, lanes);
    });
  });
}

void DequantizeAllBlocks(BlockFormat format, const std::byte* x, float* y, int64_t blocks) {
  for (; blocks > 0; --blocks, x += BytesOfBlock(format), y += kBlockElements) {
    Vec steps[kBlockElements / kLanes];
    const Vec scale = ForEachVectorOfBlock(
        format, x, [&](int64_t i, Vec some) HWY_ATTR { steps[i / kLanes] = some; });
    SNUGFIT_UNROLL for (int64_t i = 0; i < kBlockElements; i += kLanes) {
      Store(steps[i / kLanes] * scale, y + i);
    }
  }
}

void DotAllRows(const float* x, int64_t depth, const std::byte* weights,
                std::optional<BlockFormat> format, int64_t rows, float* y) {
  if (format) {
    const int64_t row_bytes = depth / kBlockElements * BytesOfBlock(*format);
    for (int64_t row = 0; row < rows; ++row) {
      y[row] = DotBlocks(x, depth, weights + row * row_bytes, *format);
    }
    return;
  }
  constexpr int kRows = 4;
  const auto* integers = reinterpret_cast<const int8_t*>(weights);
  const Vec tail = hn::IfThenZeroElse(hn::FirstN(kFloats, (kLanes - depth % kLanes) % kLanes),
                                      Load(x + depth - kLanes));
  int64_t row = 0;
  for (; row + kRows <= rows; row += kRows) {
    DotInt8<kRows>(x, depth, tail, integers + row * depth, y + row);
  }
  for (; row < rows; ++row) DotInt8<1>(x, depth, tail, integers + row * depth, y + row);
}

}  // namespace snugfit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace snugfit::cpu {

void QuantizeRun(const float* x, const Grid& grid, Rounding rounding, std::byte* y, int64_t count) {
  SNUGFIT_DISPATCH(QuantizeAll)(x, grid, rounding, y, count);
}

void QuantizeByRange(const float* x, uint8_t* y, int64_t count, float* grid) {
  SNUGFIT_DISPATCH(QuantizeToFit)(x, y, count, grid);
}

void DequantizeRun(const std::byte* x, const Grid& grid, float* y, int64_t count) {
  SNUGFIT_DISPATCH(DequantizeAll)(x, grid, y, count);
}

void DequantizeBlockRun(BlockFormat format, const std::byte* x, float* y, int64_t blocks) {
  SNUGFIT_DISPATCH(DequantizeAllBlocks)(format, x, y, blocks);
}

void DotQuantizedRows(const float* x, int64_t depth, const std::byte* weights,
                      std::optional<BlockFormat> format, int64_t rows, float* y) {
  SNUGFIT_DISPATCH(DotAllRows)(x, depth, weights, format, rows, y);
}

}  // namespace snugfit::cpu
#endif
