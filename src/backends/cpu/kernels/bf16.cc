#include "backends/cpu/kernels/bf16.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/bf16.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/kernels/gemm-inl.h"

HWY_BEFORE_NAMESPACE();
namespace snugfit::cpu::HWY_NAMESPACE {

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3

// Highway 1.0.3 has no target with AVX512-BF16. As assembly, its two instructions inline into the
// tile loop of the AVX-512 target, which their intrinsics would refuse to do.

struct Bf16Pair {
  uint32_t bits;
};

HWY_INLINE Vec AddProduct(Bf16Pair a, Vec b, Vec sum) {
  const auto pairs = hn::Set(hn::ScalableTag<uint32_t>(), a.bits);
  asm("vdpbf16ps %2, %1, %0" : "+v"(sum.raw) : "v"(pairs.raw), "v"(b.raw));
  return sum;
}

// The lanes of `first` and then those of `second`, in one vector.
HWY_INLINE __m512i Round(Vec first, Vec second) {
  __m512i both;
  asm("vcvtne2ps2bf16 %1, %2, %0" : "=v"(both) : "v"(first.raw), "v"(second.raw));
  return both;
}

template <int R, int V>
HWY_INLINE void Accumulate(Tile<R, V>& tile, const RowMajor<Bf16>& a, int64_t row, const float* b) {
  const Bf16* rows[R];
  SNUGFIT_UNROLL for (int r = 0; r < R; ++r) rows[r] = a.a + a.row_offsets[row + r];
  const auto step = [&](int64_t k, size_t elements) HWY_ATTR __attribute__((always_inline)) {
    const auto pair_of = [&](int r) {
      Bf16Pair pair{};
      std::memcpy(&pair.bits, rows[r] + k, elements * sizeof(Bf16));
      return pair;
    };
    AddOuterProduct(tile, pair_of, b);
    b += V * kLanes;
  };
  const int64_t paired = a.run_length / 2 * 2;
  for (const int64_t run : a.run_offsets) {
    for (int64_t k = run; k != run + paired; k += 2) step(k, 2);
    if (HWY_UNLIKELY(paired < a.run_length)) step(run + paired, 1);
  }
}

namespace {

void RoundAll(const float* source, int64_t count, Bf16* target) {
  int64_t i = 0;
  for (; i + 2 * kLanes <= count; i += 2 * kLanes) {
    _mm512_storeu_si512(target + i, Round(Load(source + i), Load(source + i + kLanes)));
  }
  for (; i < count; i += kLanes) {
    const int64_t lanes = std::min(kLanes, count - i);
    _mm512_mask_storeu_epi16(target + i, (1U << lanes) - 1,
                             Round(Load(source + i, lanes), Zeros()));
  }
}

template <class RowOf>
HWY_INLINE void Pair(const RowOf& row_of, int64_t rows, int64_t columns, PairedRows target) {
  // Word i takes the halves i and kLanes + i.
  const auto lane = hn::Iota(hn::ScalableTag<uint32_t>(), 0);
  const auto order = lane | hn::ShiftLeft<16>(lane + hn::Set(hn::ScalableTag<uint32_t>(), kLanes));
  for (int64_t row = 0; row < rows; row += 2, target.words += target.stride) {
    const float* even = row_of(row);
    const float* odd = row + 1 < rows ? row_of(row + 1) : nullptr;
    ForEachVector(columns, [&](int64_t column, int64_t lanes) HWY_ATTR {
      const __m512i both =
          Round(Load(even + column, lanes), odd != nullptr ? Load(odd + column, lanes) : Zeros());
      _mm512_storeu_si512(target.words + column, _mm512_permutexvar_epi16(order.raw, both));
    });
  }
}

void PairRows(const float* source, int64_t stride, int64_t rows, int64_t columns,
              PairedRows target) {
  Pair([=](int64_t row) { return source + row * stride; }, rows, columns, target);
}

void PairScatteredRows(const float* source, std::span<const int32_t> row_offsets, int64_t columns,
                       PairedRows target) {
  Pair([=](int64_t row) { return source + row_offsets[row]; }, std::ssize(row_offsets), columns,
       target);
}

void MultiplyPairs(const RowMajor<Bf16>& a, const float* panel, int64_t columns, const Sink& sink,
                   const int32_t* sink_rows) {
  Multiply(a, std::ssize(a.row_offsets), {panel, columns, sink, sink_rows});
}

}  // namespace

const Bf16Kernels* Find() {
  static constexpr Bf16Kernels kKernels{RoundAll, PairRows, PairScatteredRows, MultiplyPairs};
  return __builtin_cpu_supports("avx512bf16") ? &kKernels : nullptr;
}

#else

const Bf16Kernels* Find() { return nullptr; }

#endif

}  // namespace snugfit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace snugfit::cpu {

const Bf16Kernels* FindBf16Kernels() { return SNUGFIT_DISPATCH(Find)(); }

}  // namespace snugfit::cpu
#endif
