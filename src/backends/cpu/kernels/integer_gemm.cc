#include "backends/cpu/kernels/integer_gemm.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/integer_gemm.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/kernels/dot-inl.h"

HWY_BEFORE_NAMESPACE();
namespace snugfit::cpu::HWY_NAMESPACE {
namespace {

HWY_INLINE WordVec SplatWord(const std::byte* from) {
  int32_t word = 0;
  std::memcpy(&word, from, sizeof(word));
  return hn::Set(kWords, word);
}

HWY_INLINE WordVec LoadWords(const std::byte* from) {
  return hn::LoadU(kWords, reinterpret_cast<const int32_t*>(from));
}

// Weights stay bytes in memory, and are widened once for all the rows of a tile.
template <DotKind kDot, bool kZeroPoints>
struct Pairs : PairSums {
  static constexpr DotKind kKind = kDot;
  static constexpr int kWidest = 2;

  static HWY_INLINE WordVec Weights(const std::byte* from, const std::byte* zero_points) {
    const hn::Rebind<int8_t, Halves> bytes;
    HalfVec weights =
        hn::PromoteTo(kHalves, hn::LoadU(bytes, reinterpret_cast<const int8_t*>(from)));
    if (kZeroPoints) weights = weights - hn::BitCast(kHalves, LoadWords(zero_points));
    return hn::BitCast(kWords, weights);
  }
  HWY_INLINE void Add(WordVec a, WordVec b) {
    PairSums::Add(hn::BitCast(kHalves, a), hn::BitCast(kHalves, b));
  }
};

struct Quads {
  static constexpr DotKind kKind = DotKind::kQuads;
  static constexpr int kWidest = kRegisters / 8;

  static HWY_INLINE WordVec Weights(const std::byte* from, const std::byte* /*zero_points*/) {
    return LoadWords(from);
  }
  HWY_INLINE void Clear() { sum = hn::Zero(kWords); }
  HWY_INLINE void Add(WordVec a, WordVec b) { sum = AddQuads(sum, a, b); }
  HWY_INLINE WordVec Total() const { return sum; }

  WordVec sum;
};

// A tile of R rows and V vectors at a time. Only a tile of one vector may lack columns.
template <class Sum, int R, int V>
HWY_NOINLINE void MultiplyRows(const IntegerProduct& p, int64_t begin, int64_t end,
                               int64_t column) {
  constexpr bool kDepthwise = Sum::kKind == DotKind::kDepthwise;
  constexpr int64_t kVectorBytes = kLanes * kWordBytes;
  const int64_t apart = p.record_bytes;
  const std::byte* const record = p.records + column / kLanes * apart;
  const std::byte* const frame = p.frame + (kDepthwise ? column * kWordBytes : 0);
  const int64_t lanes = V > 1 ? kLanes : std::min(kLanes, p.columns - column);
  const int64_t stride = p.y_stride;
  const float low = kRounder + static_cast<float>(p.low);
  const float high = kRounder + static_cast<float>(p.high);
  auto* y = reinterpret_cast<uint8_t*>(p.y) + begin * stride + column;
  for (int64_t row = begin; row < end; row += R, y += R * stride) {
    Sum sums[R][V];
    const std::byte* rows[R];
    SNUGFIT_UNROLL for (int r = 0; r < R; ++r) {
      rows[r] = frame + p.row_offsets[row + r];
      SNUGFIT_UNROLL for (int v = 0; v < V; ++v) sums[r][v].Clear();
    }
    const std::byte* weights = record + kLanes * kHeaderBytesOfColumn;
    const int32_t* run = p.run_offsets.data();
    do {
      int64_t k = *run;
      const int64_t run_end = k + p.run_bytes;
      do {
        WordVec b[V];
        SNUGFIT_UNROLL for (int v = 0; v < V; ++v) {
          b[v] = Sum::Weights(weights + v * apart, record + v * apart + 2 * kVectorBytes);
        }
        SNUGFIT_UNROLL for (int r = 0; r < R; ++r) {
          SNUGFIT_UNROLL for (int v = 0; v < V; ++v) {
            sums[r][v].Add(
                kDepthwise ? LoadWords(rows[r] + k + v * kVectorBytes) : SplatWord(rows[r] + k),
                b[v]);
          }
        }
        weights += kLanes * ElementsInWord(Sum::kKind);
      } while (!kDepthwise && (k += kWordBytes) != run_end);
    } while (++run != p.run_offsets.data() + p.run_offsets.size());

    SNUGFIT_UNROLL for (int v = 0; v < V; ++v) {
      const auto* header = reinterpret_cast<const float*>(record + v * apart);
      const Vec scale = Load(header);
      const Vec offset = Load(header + kLanes);
      SNUGFIT_UNROLL for (int r = 0; r < R; ++r) {
        const Vec steps = hn::MulAdd(hn::ConvertTo(kFloats, sums[r][v].Total()), scale, offset);
        StoreClamped(steps, Splat(low), Splat(high), y + r * stride + v * kLanes, lanes);
      }
    }
  }
}

template <class Sum, int V = Sum::kWidest>
void MultiplyColumns(const IntegerProduct& p, int64_t column = 0) {
  const int64_t rows = std::ssize(p.row_offsets);
  const int64_t in_sixes = rows / 6 * 6;
  const int64_t in_threes = rows / 3 * 3;
  for (; column + (V > 1 ? V * kLanes : 1) <= p.columns; column += V * kLanes) {
    if (in_sixes > 0) MultiplyRows<Sum, 6, V>(p, 0, in_sixes, column);
    if (in_threes > in_sixes) MultiplyRows<Sum, 3, V>(p, in_sixes, in_threes, column);
    if (rows > in_threes) MultiplyRows<Sum, 1, V>(p, in_threes, rows, column);
  }
  if constexpr (V > 1) MultiplyColumns<Sum, V / 2>(p, column);
}

template <bool kExists = kTargetHasQuads>
void MultiplyQuads(const IntegerProduct& p) {
  if constexpr (kExists) MultiplyColumns<Quads>(p);
}

}  // namespace

void MultiplyAnyKind(const IntegerProduct& p) {
  using enum DotKind;
  if (p.kind == kQuads) return MultiplyQuads(p);
  if (p.kind == kDepthwise) return MultiplyColumns<Pairs<kDepthwise, true>>(p);
  p.has_zero_points ? MultiplyColumns<Pairs<kPairs, true>>(p)
                    : MultiplyColumns<Pairs<kPairs, false>>(p);
}

bool FindQuads() { return CpuHasQuads(); }

}  // namespace snugfit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
#include "backends/cpu/kernels/target.h"

namespace snugfit::cpu {

HWY_EXPORT(MultiplyAnyKind);
HWY_EXPORT(FindQuads);

void MultiplyIntegers(const IntegerProduct& product) {
  HWY_DYNAMIC_DISPATCH(MultiplyAnyKind)(product);
}

bool HasQuadProducts() {
  ActiveVectorUnit();  // applies the environment's choice of one
  return HWY_DYNAMIC_DISPATCH(FindQuads)();
}

}  // namespace snugfit::cpu
#endif
