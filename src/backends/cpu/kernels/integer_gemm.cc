#include "backends/cpu/kernels/integer_gemm.h"

#include <cstdlib>
#include <string_view>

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
struct Pairs : PairSums {
  static constexpr DotKind kKind = DotKind::kPairs;

  static HWY_INLINE WordVec Weights(const std::byte* from, const std::byte* zero_points) {
    const hn::Rebind<int8_t, Halves> bytes;
    const HalfVec weights =
        hn::PromoteTo(kHalves, hn::LoadU(bytes, reinterpret_cast<const int8_t*>(from)));
    return hn::BitCast(kWords, weights - hn::BitCast(kHalves, LoadWords(zero_points)));
  }
  HWY_INLINE void Add(WordVec a, WordVec b) {
    PairSums::Add(hn::BitCast(kHalves, a), hn::BitCast(kHalves, b));
  }
};

struct Quads {
  static constexpr DotKind kKind = DotKind::kQuads;

  static HWY_INLINE WordVec Weights(const std::byte* from, const std::byte* /*zero_points*/) {
    return LoadWords(from);
  }
  HWY_INLINE void Clear() { sum = hn::Zero(kWords); }
  HWY_INLINE void Add(WordVec a, WordVec b) { sum = AddQuads(sum, a, b); }
  HWY_INLINE WordVec Total() const { return sum; }

  WordVec sum;
};

// Turns the sums of one vector of columns into results.
class ColumnTerms {
 public:
  // The offset takes in the bias, the result's zero point, and what kQuads owes for leaving the
  // activations' zero point in the frame.
  HWY_NOINLINE void Set(const IntegerProduct& p, int64_t column) {
    const IntegerResult& result = p.result;
    const int64_t lanes = std::min(kLanes, p.columns - column);
    const int owed =
        p.kind == DotKind::kQuads ? result.x.zero_point + QuadShift(result.x.dtype) : 0;
    const std::byte* sums = p.records + column / kLanes * p.record_bytes + kLanes * kWordBytes;
    scale_ = Splat(result.x.scale / result.y.scale) *
             (result.scale_step != 0 ? Load(result.scales + column, lanes) : Splat(*result.scales));
    of_ones_ = scale_ * hn::ConvertTo(kFloats, LoadWords(sums));
    bias_ = result.bias != nullptr ? Load(result.bias + column, lanes) : Zeros();
    offset_ = of_ones_ * Splat(static_cast<float>(-owed));
    if (result.row_grids != nullptr) return;
    offset_ += hn::MulAdd(bias_, Splat(1 / result.y.scale),
                          Splat(static_cast<float>(result.y.zero_point)));
  }

  HWY_INLINE Vec Steps(WordVec sum) const {
    return hn::MulAdd(hn::ConvertTo(kFloats, sum), scale_, offset_);
  }
  HWY_INLINE Vec Real(WordVec sum, const float* grid) const {
    return hn::MulAdd(hn::NegMulAdd(Splat(grid[1]), of_ones_, Steps(sum)), Splat(grid[0]), bias_);
  }

 private:
  Vec scale_;
  Vec offset_;
  Vec of_ones_;  // what a row of ones sums to
  Vec bias_;
};

template <int R, int V>
HWY_INLINE void StoreBytes(const WordVec (&sums)[R][V], const ColumnTerms* terms,
                           const IntegerResult& result, int64_t row, int64_t column,
                           int64_t lanes) {
  const Vec low = Splat(kRounder + result.low);
  const Vec high = Splat(kRounder + result.high);
  const int64_t stride = result.stride;
  auto* const y = reinterpret_cast<uint8_t*>(result.data) + row * stride + column;
  SNUGFIT_UNROLL for (int v = 0; v < V; ++v) {
    const ColumnTerms some = terms[v];
    SNUGFIT_UNROLL for (int r = 0; r < R; ++r) {
      StoreClamped(some.Steps(sums[r][v]), low, high, y + r * stride + v * kLanes, lanes);
    }
  }
}

template <int R, int V>
HWY_INLINE void StoreFloats(const WordVec (&sums)[R][V], const ColumnTerms* terms,
                            const IntegerResult& result, int64_t row, int64_t column,
                            int64_t lanes) {
  const Vec low = Splat(result.low);
  const Vec high = Splat(result.high);
  SNUGFIT_UNROLL for (int r = 0; r < R; ++r) {
    const float* grid = result.row_grids + (row + r) * result.grid_step;
    float* y = reinterpret_cast<float*>(result.data) + (row + r) * result.stride + column;
    SNUGFIT_UNROLL for (int v = 0; v < V; ++v) {
      const Vec real = terms[v].Real(sums[r][v], grid);
      Store(hn::Min(high, hn::Max(low, real)), y + v * kLanes, lanes);
    }
  }
}

// With kCorrects, the activations are also multiplied by the weights' zero points, and that is
// taken off each sum.
template <class Sum, bool kDepthwise, bool kCorrects>
struct Tiles {
  static constexpr bool kFillsRegisters = Sum::kKind == DotKind::kQuads && !kDepthwise;
  static constexpr int kWidest = kFillsRegisters ? kRegisters / 8 : 2;

  // Two units with a latency of four cycles need eight sums at the least.
  static constexpr int RowsOf(int vectors) {
    return kCorrects ? 4 : kFillsRegisters && vectors == 1 ? 8 : 6;
  }

  // R rows and V vectors at a time. The last rows may overlap those before them, and only a tile of
  // one vector may lack columns.
  template <int R, int V>
  static HWY_NOINLINE void MultiplyRows(const IntegerProduct& p, int64_t begin, int64_t end,
                                        int64_t column, const ColumnTerms* terms) {
    constexpr int64_t kVectorBytes = kLanes * kWordBytes;
    constexpr int kOperands = kDepthwise ? V : 1;  // of a row
    const int64_t apart = p.record_bytes;
    const std::byte* const record = p.records + column / kLanes * apart;
    const std::byte* const frame = p.frame + (kDepthwise ? column * kWordBytes : 0);
    const int64_t lanes = V > 1 ? kLanes : std::min(kLanes, p.columns - column);
    for (int64_t next = begin; next < end; next += R) {
      const int64_t row = std::min(next, end - R);
      Sum sums[R][V];
      [[maybe_unused]] Sum excess[R][kOperands];
      const std::byte* rows[R];
      SNUGFIT_UNROLL for (int r = 0; r < R; ++r) {
        rows[r] = frame + p.row_offsets[row + r];
        SNUGFIT_UNROLL for (int v = 0; v < V; ++v) sums[r][v].Clear();
        SNUGFIT_UNROLL for (int v = 0; v < kOperands; ++v) excess[r][v].Clear();
      }
      const std::byte* weights = record + kLanes * kHeaderBytesOfColumn;
      const int32_t* run = p.run_offsets.data();
      do {
        int64_t k = *run;
        const int64_t run_end = k + p.run_bytes;
        do {
          WordVec b[V];
          SNUGFIT_UNROLL for (int v = 0; v < V; ++v) {
            b[v] = Sum::Weights(weights + v * apart, record + v * apart);
          }
          SNUGFIT_UNROLL for (int r = 0; r < R; ++r) {
            SNUGFIT_UNROLL for (int v = 0; v < V; ++v) {
              const WordVec a =
                  kDepthwise ? LoadWords(rows[r] + k + v * kVectorBytes) : SplatWord(rows[r] + k);
              sums[r][v].Add(a, b[v]);
              if (kCorrects && v < kOperands) {
                excess[r][v].Add(a, LoadWords(record + v * apart));
              }
            }
          }
          weights += kLanes * ElementsInWord(Sum::kKind);
        } while (!kDepthwise && (k += kWordBytes) != run_end);
      } while (++run != p.run_offsets.data() + p.run_offsets.size());

      WordVec totals[R][V];
      SNUGFIT_UNROLL for (int r = 0; r < R; ++r) {
        SNUGFIT_UNROLL for (int v = 0; v < V; ++v) {
          totals[r][v] = sums[r][v].Total();
          if (kCorrects) totals[r][v] -= excess[r][v % kOperands].Total();
        }
      }
      !kDepthwise && !kCorrects && p.result.row_grids != nullptr
          ? StoreFloats(totals, terms, p.result, row, column, lanes)
          : StoreBytes(totals, terms, p.result, row, column, lanes);
    }
  }

  template <int V = kWidest>
  static void Multiply(const IntegerProduct& p, int64_t column = 0) {
    constexpr int kMany = RowsOf(V);
    constexpr int kFew = kDepthwise || kCorrects ? 1 : kMany / 2;
    const int64_t rows = std::ssize(p.row_offsets);
    const int64_t left = rows < kMany || rows % kMany <= kFew ? rows % kMany : 0;
    for (; column + (V > 1 ? V * kLanes : 1) <= p.columns; column += V * kLanes) {
      ColumnTerms terms[V];
      for (int v = 0; v < V; ++v) terms[v].Set(p, column + v * kLanes);
      if (rows > left) MultiplyRows<kMany, V>(p, 0, rows - left, column, terms);
      if (left == 0) continue;
      rows < kFew ? MultiplyRows<1, V>(p, 0, rows, column, terms)
                  : MultiplyRows<kFew, V>(p, rows - left, rows, column, terms);
    }
    if constexpr (V > 1) Multiply<V / 2>(p, column);
  }
};

template <bool kDepthwise, bool kQuadsExist = kTargetHasQuads>
void MultiplyWords(const IntegerProduct& p) {
  if constexpr (kQuadsExist) {
    if (p.kind == DotKind::kQuads) {
      return p.has_zero_points ? Tiles<Quads, kDepthwise, true>::Multiply(p)
                               : Tiles<Quads, kDepthwise, false>::Multiply(p);
    }
  }
  Tiles<Pairs, kDepthwise, false>::Multiply(p);
}

}  // namespace

void MultiplyAnyKind(const IntegerProduct& p) {
  p.depthwise ? MultiplyWords<true>(p) : MultiplyWords<false>(p);
}

bool FindQuads() { return CpuHasQuads(); }

}  // namespace snugfit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE

namespace snugfit::cpu {

void MultiplyIntegers(const IntegerProduct& product) { SNUGFIT_DISPATCH(MultiplyAnyKind)(product); }

bool HasQuadProducts() {
  const char* choice = std::getenv("SNUGFIT_DOT_PRODUCT");
  return (choice == nullptr || std::string_view(choice) != "0") && SNUGFIT_DISPATCH(FindQuads)();
}

}  // namespace snugfit::cpu
#endif
