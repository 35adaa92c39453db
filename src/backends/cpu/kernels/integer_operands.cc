// Brings activations and weights into the forms that integer_gemm.cc reads.

#include "backends/cpu/kernels/integer_gemm.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/integer_operands.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/kernels/quantize-inl.h"

HWY_BEFORE_NAMESPACE();
namespace snugfit::cpu::HWY_NAMESPACE {

namespace {

// How bytes become the elements of a frame: flipped, widened to T, and less `zero`.
template <class T, int64_t N>
struct FrameElements {
  using Tag = hn::CappedTag<T, N>;

  HWY_INLINE hn::Vec<Tag> Read(const std::byte* x, int64_t i) const {
    if (x == nullptr) return hn::Set(Tag(), padding);
    const hn::CappedTag<uint8_t, N> bytes;
    const auto flipped =
        hn::LoadU(bytes, reinterpret_cast<const uint8_t*>(x) + i) ^ hn::Set(bytes, flip);
    if constexpr (sizeof(T) == 1) {
      return flipped;
    } else {
      return hn::PromoteTo(Tag(), flipped) - hn::Set(Tag(), zero);
    }
  }

  uint8_t flip;
  uint8_t zero;
  uint8_t padding;
};

// With the widest vector that `count` fills.
template <class T, bool kInterleaves, int64_t N = kLanes * kWordBytes / sizeof(T)>
void FillWith(Unsigned as, uint8_t padding, WordRows rows, int64_t count, T* frame) {
  if constexpr (N > 1) {
    if (count < N)
      return FillWith<T, kInterleaves, (N > 8 ? 8 : 1)>(as, padding, rows, count, frame);
  }
  const FrameElements<T, N> elements{as.flip, static_cast<uint8_t>(as.zero), padding};
  const hn::CappedTag<T, N> tag;
  ForEachOverlapping<N>(count, [&](int64_t i) HWY_ATTR __attribute__((always_inline)) {
    const auto first = elements.Read(rows[0], i);
    if constexpr (!kInterleaves) {
      hn::StoreU(first, tag, frame + i);
    } else if constexpr (sizeof(T) == 2) {
      hn::StoreInterleaved2(first, elements.Read(rows[1], i), tag, frame + 2 * i);
    } else {
      hn::StoreInterleaved4(first, elements.Read(rows[1], i), elements.Read(rows[2], i),
                            elements.Read(rows[3], i), tag, frame + 4 * i);
    }
  });
}

template <bool kInterleaves>
HWY_INLINE void FillFrame(DotKind kind, const Grid& grid, const WordRows& rows, int64_t count,
                          std::byte* frame) {
  Unsigned as(grid);
  if (kind == DotKind::kPairs) {
    return FillWith<uint16_t, kInterleaves>(as, 0, rows, count, reinterpret_cast<uint16_t*>(frame));
  }
  as.flip = QuadShift(grid.dtype);
  FillWith<uint8_t, kInterleaves>(as, FrameZero(kind, grid), rows, count,
                                  reinterpret_cast<uint8_t*>(frame));
}

}  // namespace

void CopyBytes(DotKind kind, const Grid& grid, const std::byte* x, int64_t count,
               std::byte* frame) {
  FillFrame<false>(kind, grid, {x}, count, frame);
}

void InterleaveBytes(DotKind kind, const Grid& grid, const WordRows& rows, int64_t count,
                     std::byte* frame) {
  FillFrame<true>(kind, grid, rows, count, frame);
}

}  // namespace snugfit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
#include "backends/cpu/kernels/target.h"

namespace snugfit::cpu {

void CopyToFrame(DotKind kind, const Grid& grid, const std::byte* x, int64_t count,
                 std::byte* frame) {
  SNUGFIT_DISPATCH(CopyBytes)(kind, grid, x, count, frame);
}

void InterleaveInFrame(DotKind kind, const Grid& grid, const WordRows& rows, int64_t count,
                       std::byte* frame) {
  SNUGFIT_DISPATCH(InterleaveBytes)(kind, grid, rows, count, frame);
}

// Weights become signed. Where a word has no weight, its zero point stands in.
void PackIntegerRecord(const IntegerWeights& source, int64_t first, int64_t columns,
                       std::byte* record) {
  const int64_t lanes = ActiveVectorUnit().lanes;
  const int64_t in_word = ElementsInWord(source.kind);
  const Quantization& quantization = source.quantization;
  const int shift = source.dtype == DType::kUint8 ? 128 : 0;

  std::fill_n(record, lanes * (kHeaderBytesOfColumn + source.words * in_word), std::byte{});
  auto* const zero_words = reinterpret_cast<uint32_t*>(record);
  auto* const sums = reinterpret_cast<int32_t*>(zero_words + lanes);
  auto* const packed = reinterpret_cast<int8_t*>(record + lanes * kHeaderBytesOfColumn);
  const auto channel = [&](int64_t lane) { return quantization.per_tensor() ? 0 : first + lane; };
  std::array<int32_t, kWidestVectorBytes / kWordBytes> zero_points{};
  for (int64_t lane = 0; lane < columns; ++lane) {
    const int32_t zero = zero_points[lane] = quantization.zero_points[channel(lane)] - shift;
    zero_words[lane] = in_word == 2 ? (zero & 0xFFFFU) * 0x10001U : (zero & 0xFFU) * 0x1010101U;
  }
  const auto* weights = reinterpret_cast<const uint8_t*>(source.weights) + first * source.depth;
  for (int64_t element = 0; element < source.words * in_word; ++element) {
    const int64_t k = source.weight_at(element);
    int8_t* target = packed + element / in_word * lanes * in_word + element % in_word;
    for (int64_t lane = 0; lane < columns; ++lane) {
      target[lane * in_word] =
          static_cast<int8_t>(k < 0 ? zero_points[lane] : weights[lane * source.depth + k] - shift);
      sums[lane] += target[lane * in_word] - zero_points[lane];
    }
  }
}

}  // namespace snugfit::cpu
#endif
