// Brings activations and weights into the forms that integer_gemm.cc reads.

#include "backends/cpu/kernels/integer_gemm.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/integer_operands.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/kernels/quantize-inl.h"

HWY_BEFORE_NAMESPACE();
namespace snugfit::cpu::HWY_NAMESPACE {

void WidenBytes(const Grid& grid, const uint8_t* x, int64_t count, int16_t* frame) {
  const hn::Repartition<int16_t, Words> halves;
  const hn::Rebind<uint8_t, decltype(halves)> bytes;
  const Unsigned as(grid);
  if (count < 2 * kLanes) {
    for (int64_t i = 0; i < count; ++i) frame[i] = static_cast<int16_t>((x[i] ^ as.flip) - as.zero);
    return;
  }
  const auto flip = hn::Set(bytes, as.flip);
  const auto zero = hn::Set(halves, static_cast<int16_t>(as.zero));
  ForEachOverlapping<2 * kLanes>(count, [&](int64_t i) HWY_ATTR {
    hn::StoreU(hn::PromoteTo(halves, hn::LoadU(bytes, x + i) ^ flip) - zero, halves, frame + i);
  });
}

void FlipBytes(uint8_t flip, const uint8_t* x, int64_t count, uint8_t* frame) {
  const hn::Repartition<uint8_t, Words> bytes;
  if (count < 4 * kLanes) {
    for (int64_t i = 0; i < count; ++i) frame[i] = x[i] ^ flip;
    return;
  }
  ForEachOverlapping<4 * kLanes>(count, [&](int64_t i) HWY_ATTR {
    hn::StoreU(hn::LoadU(bytes, x + i) ^ hn::Set(bytes, flip), bytes, frame + i);
  });
}

void PairBytes(const Grid& grid, const uint8_t* first, const uint8_t* second, int64_t count,
               int16_t* frame) {
  const hn::Repartition<int16_t, Words> halves;
  const Unsigned as(grid);
  const auto flip = hn::Set(halves, as.flip);
  const auto zero = hn::Set(halves, static_cast<int16_t>(as.zero));
  const WordVec padding = hn::Set(kWords, as.zero ^ as.flip);
  // A vector that lacks elements is stored whole, and what follows in the frame is written later.
  ForEachVector(count, [&](int64_t i, int64_t lanes) HWY_ATTR {
    const WordVec low = first != nullptr ? LoadIntegers(first + i, lanes) : padding;
    const WordVec high = second != nullptr ? LoadIntegers(second + i, lanes) : padding;
    const auto both = hn::BitCast(halves, low | hn::ShiftLeft<16>(high));
    hn::StoreU((both ^ flip) - zero, halves, frame + 2 * i);
  });
}

}  // namespace snugfit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
#include "backends/cpu/kernels/target.h"

namespace snugfit::cpu {
namespace {

constexpr int kSignBit = 128;

// What is added to an element to make it a byte of kQuads: signed for Arm, and unsigned for x86.
int QuadShift(DType dtype) {
  return (dtype == DType::kInt8 ? kSignBit : 0) - (HWY_ARCH_ARM_A64 ? kSignBit : 0);
}

const uint8_t* AsBytes(const std::byte* x) { return reinterpret_cast<const uint8_t*>(x); }

}  // namespace

HWY_EXPORT(WidenBytes);
HWY_EXPORT(FlipBytes);
HWY_EXPORT(PairBytes);

uint8_t FrameZero(DotKind kind, const Grid& grid) {
  return kind == DotKind::kQuads ? grid.zero_point + QuadShift(grid.dtype) : 0;
}

void CopyToFrame(DotKind kind, const Grid& grid, const std::byte* x, int64_t count,
                 std::byte* frame) {
  if (kind == DotKind::kQuads) {
    const auto flip = static_cast<uint8_t>(QuadShift(grid.dtype));
    HWY_DYNAMIC_DISPATCH(FlipBytes)(flip, AsBytes(x), count, reinterpret_cast<uint8_t*>(frame));
  } else {
    HWY_DYNAMIC_DISPATCH(WidenBytes)(grid, AsBytes(x), count, reinterpret_cast<int16_t*>(frame));
  }
}

void PairRowsInFrame(const Grid& grid, const std::byte* first, const std::byte* second,
                     int64_t count, std::byte* frame) {
  auto* halves = reinterpret_cast<int16_t*>(frame);
  HWY_DYNAMIC_DISPATCH(PairBytes)(grid, AsBytes(first), AsBytes(second), count, halves);
}

// Weights become signed. The offset takes in the bias, the result's zero point, and what kQuads
// owes for leaving the activations' zero point in the frame.
void PackIntegerRecord(const IntegerWeights& source, int64_t first, int64_t columns,
                       std::byte* record) {
  const int64_t lanes = ActiveVectorUnit().lanes;
  const int64_t in_word = ElementsInWord(source.kind);
  const Grid& x = source.layer.x;
  const Grid& y = source.layer.y.grid;
  const Quantization& quantization = source.layer.weights;
  const int shift = source.dtype == DType::kUint8 ? kSignBit : 0;
  const int owed = source.kind == DotKind::kQuads ? x.zero_point + QuadShift(x.dtype) : 0;

  std::fill_n(record, lanes * (kHeaderBytesOfColumn + source.words * in_word), std::byte{});
  auto* const scales = reinterpret_cast<float*>(record);
  float* const offsets = scales + lanes;
  auto* const zero_points = reinterpret_cast<int16_t*>(offsets + lanes);
  auto* const packed = reinterpret_cast<int8_t*>(record + lanes * kHeaderBytesOfColumn);
  const auto channel = [&](int64_t lane) { return quantization.per_tensor() ? 0 : first + lane; };
  for (int64_t half = 0; half < 2 * columns; ++half) {
    zero_points[half] = static_cast<int16_t>(quantization.zero_points[channel(half / 2)] - shift);
  }
  std::array<int32_t, kWidestVectorBytes / kWordBytes> sums{};
  const uint8_t* weights = AsBytes(source.weights) + first * source.depth;
  for (int64_t element = 0; element < source.words * in_word; ++element) {
    const int64_t k = source.weight_at(element);
    int8_t* target = packed + element / in_word * lanes * in_word + element % in_word;
    for (int64_t lane = 0; lane < columns; ++lane) {
      sums[lane] += target[lane * in_word] = static_cast<int8_t>(
          k < 0 ? zero_points[2 * lane] : weights[lane * source.depth + k] - shift);
    }
  }
  for (int64_t lane = 0; lane < columns; ++lane) {
    const double scale = double{x.scale} * quantization.scales[channel(lane)] / y.scale;
    const double bias = source.bias != nullptr ? source.bias[first + lane] : 0;
    scales[lane] = static_cast<float>(scale);
    offsets[lane] = static_cast<float>(bias / y.scale + y.zero_point -
                                       double{scales[lane]} * owed * sums[lane]);
  }
}

}  // namespace snugfit::cpu
#endif
