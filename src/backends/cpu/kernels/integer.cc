#include "backends/cpu/kernels/integer.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/integer.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/kernels/quantize-inl.h"

HWY_BEFORE_NAMESPACE();
namespace snugfit::cpu::HWY_NAMESPACE {
namespace {

using Bytes = hn::ScalableTag<uint8_t>;
using ByteVec = hn::Vec<Bytes>;
constexpr Bytes kBytes;
constexpr int64_t kByteLanes = hn::MaxLanes(kBytes);

// Reads bytes as their distance from the zero point. Set into the low bits of 2^23, a byte is a
// float with no conversion.
class StepReader {
 public:
  HWY_INLINE explicit StepReader(Unsigned as)
      : bits_(hn::BitCast(kWords, Splat(0x1p23F + static_cast<float>(as.flip)))),
        zero_(Splat(0x1p23F + static_cast<float>(as.zero))) {}

  HWY_INLINE Vec Read(const uint8_t* x, int64_t step, int64_t i, int64_t lanes) const {
    const WordVec bytes = step != 0 ? LoadIntegers(x + i, lanes) : hn::Set(kWords, *x);
    return hn::BitCast(kFloats, bytes ^ bits_) - zero_;
  }

 private:
  WordVec bits_;
  Vec zero_;
};

// A shuffle picks among 16 entries by the low bits, and each higher bit between two such results.
template <int kBit>
HWY_INLINE ByteVec Pick(const uint8_t* table, ByteVec x) {
  if constexpr (kBit < 16) {
    return hn::TableLookupBytes(hn::LoadDup128(kBytes, table), x & hn::Set(kBytes, 15));
  } else {
    return hn::IfThenElse(hn::TestBit(x, hn::Set(kBytes, kBit)), Pick<kBit / 2>(table + kBit, x),
                          Pick<kBit / 2>(table, x));
  }
}

// Calls body(the pixel's place, the taps that lie inside the image) for each pixel of `rows`.
template <class Body>
HWY_INLINE void ForEachWindow(const Sweep& sweep, Interval rows, int64_t channels, const uint8_t* x,
                              const Body& body) {
  for (int64_t row = rows.begin; row < rows.end; ++row) {
    const Interval ys = sweep.y.TapsAt(row);
    for (int64_t column = 0; column < sweep.x.positions; ++column) {
      const Interval xs = sweep.x.TapsAt(column);
      const auto for_each_tap = [&](const auto& visit) HWY_ATTR {
        for (int64_t ty = ys.begin; ty < ys.end; ++ty) {
          const int64_t first = sweep.y.Source(row, ty) * sweep.x.source_size;
          for (int64_t tx = xs.begin; tx < xs.end; ++tx) {
            visit(x + (first + sweep.x.Source(column, tx)) * channels);
          }
        }
      };
      body(sweep.TargetPixel(row, column) * channels, ys.size() * xs.size(), for_each_tap);
    }
  }
}

// With the widest vector that the channels fill.
template <int64_t N = kByteLanes>
void MaxPoolBytes(uint8_t flip, const Sweep& sweep, Interval rows, int64_t channels,
                  const uint8_t* x, uint8_t* y) {
  if constexpr (N > 1) {
    if (channels < N) return MaxPoolBytes<N / 4 + (N == 2)>(flip, sweep, rows, channels, x, y);
  }
  const hn::CappedTag<uint8_t, N> bytes;
  const auto sign = hn::Set(bytes, flip);
  ForEachWindow(sweep, rows, channels, x, [&](int64_t at, int64_t, const auto& taps) HWY_ATTR {
    ForEachOverlapping<N>(channels, [&](int64_t c) HWY_ATTR {
      auto most = hn::Zero(bytes);
      taps([&](const uint8_t* tap)
               HWY_ATTR { most = hn::Max(most, hn::LoadU(bytes, tap + c) ^ sign); });
      hn::StoreU(most ^ sign, bytes, y + at + c);
    });
  });
}

}  // namespace

// In steps from the zero points, all three are y = a * (of_a + of_both * b) + of_b * b.
void CombineBytes(const op::IntegerBinary& op, const uint8_t* a, int64_t a_step, const uint8_t* b,
                  int64_t b_step, uint8_t* y, int64_t count) {
  const bool multiplies = op.binary.kind == BinaryKind::kMul;
  const float a_ratio = op.a.scale / op.y.grid.scale;
  const float b_ratio = op.b.scale / op.y.grid.scale;
  const Vec of_both = Splat(multiplies ? a_ratio * op.b.scale : 0);
  const Vec of_a = Splat(multiplies ? 0 : a_ratio);
  const Vec of_b = Splat(multiplies ? 0 : op.binary.kind == BinaryKind::kAdd ? b_ratio : -b_ratio);
  const Vec zero = Splat(static_cast<float>(op.y.grid.zero_point));
  const Vec low = Splat(kRounder + static_cast<float>(op.y.low));
  const Vec high = Splat(kRounder + static_cast<float>(op.y.high));
  const StepReader a_reader{Unsigned(op.a)};
  const StepReader b_reader{Unsigned(op.b)};
  ForEachVector(count, [&](int64_t i, int64_t lanes) HWY_ATTR __attribute__((always_inline)) {
    const Vec left = a_reader.Read(a, a_step, i, lanes);
    const Vec right = b_reader.Read(b, b_step, i, lanes);
    const Vec steps =
        hn::MulAdd(left, hn::MulAdd(right, of_both, of_a), hn::MulAdd(right, of_b, zero));
    StoreClamped(steps, low, high, y + i, lanes);
  });
}

void LookUpBytes(const uint8_t* table, const uint8_t* x, uint8_t* y, int64_t count) {
  HWY_ALIGN uint8_t aligned[op::LookUp::kEntries];
  std::memcpy(aligned, table, sizeof(aligned));
  int64_t i = 0;
  for (; i + kByteLanes <= count; i += kByteLanes) {
    hn::StoreU(Pick<op::LookUp::kEntries / 2>(aligned, hn::LoadU(kBytes, x + i)), kBytes, y + i);
  }
  for (; i < count; ++i) y[i] = table[x[i]];
}

void AverageBytes(const op::IntegerAveragePool& op, const Sweep& sweep, Interval rows,
                  int64_t channels, const uint8_t* x, uint8_t* y) {
  // Between equal grids many means are ties, which TFLite rounds away from zero.
  constexpr float kAwayFromZero = 1 + 0x1p-21F;
  const Unsigned as(op.x);
  const float ratio = op.x.scale / op.y.grid.scale;
  const Vec offset =
      Splat(static_cast<float>(op.y.grid.zero_point - double{ratio} * op.x.zero_point));
  const Vec low = Splat(kRounder + static_cast<float>(op.y.low));
  const Vec high = Splat(kRounder + static_cast<float>(op.y.high));
  const WordVec flip = hn::Set(kWords, as.flip);
  ForEachWindow(
      sweep, rows, channels, x, [&](int64_t at, int64_t count, const auto& taps) HWY_ATTR {
        const Vec scale =
            Splat(ratio * kAwayFromZero / static_cast<float>(std::max<int64_t>(count, 1)));
        ForEachVector(channels, [&](int64_t c, int64_t lanes) HWY_ATTR {
          // A window that lies wholly in the padding gives zero.
          WordVec sum = hn::Set(kWords, count > 0 ? -count * as.flip : op.x.zero_point);
          taps([&](const uint8_t* tap)
                   HWY_ATTR { sum = sum + (LoadIntegers(tap + c, lanes) ^ flip); });
          const Vec steps = hn::MulAdd(hn::ConvertTo(kFloats, sum), scale, offset);
          StoreClamped(steps, low, high, y + at + c, lanes);
        });
      });
}

void MaxOfBytes(DType dtype, const Sweep& sweep, Interval rows, int64_t channels, const uint8_t* x,
                uint8_t* y) {
  MaxPoolBytes(Unsigned({dtype}).flip, sweep, rows, channels, x, y);
}

}  // namespace snugfit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace snugfit::cpu {

void IntegerBinaryRun(const op::IntegerBinary& op, const uint8_t* a, int64_t a_step,
                      const uint8_t* b, int64_t b_step, uint8_t* y, int64_t count) {
  SNUGFIT_DISPATCH(CombineBytes)(op, a, a_step, b, b_step, y, count);
}

void LookUpRun(const uint8_t* table, const uint8_t* x, uint8_t* y, int64_t count) {
  SNUGFIT_DISPATCH(LookUpBytes)(table, x, y, count);
}

void IntegerAveragePool(const op::IntegerAveragePool& op, const Sweep& sweep, Interval rows,
                        int64_t channels, const uint8_t* x, uint8_t* y) {
  SNUGFIT_DISPATCH(AverageBytes)(op, sweep, rows, channels, x, y);
}

void IntegerMaxPool(DType dtype, const Sweep& sweep, Interval rows, int64_t channels,
                    const uint8_t* x, uint8_t* y) {
  SNUGFIT_DISPATCH(MaxOfBytes)(dtype, sweep, rows, channels, x, y);
}

}  // namespace snugfit::cpu
#endif
