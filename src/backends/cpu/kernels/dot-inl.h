// The integer dot products of each instruction set. Included once for each target.
#if defined(SNUGFIT_DOT_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SNUGFIT_DOT_INL_H
#undef SNUGFIT_DOT_INL_H
#else
#define SNUGFIT_DOT_INL_H
#endif

#include "backends/cpu/kernels/quantize-inl.h"

#if HWY_ARCH_ARM_A64
#include <sys/auxv.h>
#elif HWY_ARCH_X86
#include <cpuid.h>
#endif

HWY_BEFORE_NAMESPACE();
namespace snugfit::cpu::HWY_NAMESPACE {

using Halves = hn::Repartition<int16_t, Words>;
using HalfVec = hn::Vec<Halves>;
inline constexpr Halves kHalves;

// Sums of the products of two 16-bit numbers in each word. Only NEON needs the second register.
struct PairSums {
  WordVec first;
  WordVec second;

  HWY_INLINE void Clear() { first = second = hn::Zero(kWords); }
  HWY_INLINE void Add(HalfVec a, HalfVec b) {
    first = hn::ReorderWidenMulAccumulate(kWords, a, b, first, second);
  }
  HWY_INLINE WordVec Total() const { return hn::RearrangeToOddPlusEven(first, second); }
};

// AddQuads adds to each word of `sum` the four products of the bytes of `a` with the signed ones of
// `b`; those of `a` are signed on Arm alone. Highway 1.0.3 has no such operation, and as assembly
// it inlines into the loops of a target that does not promise it.

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3

inline constexpr bool kTargetHasQuads = true;
inline bool CpuHasQuads() { return __builtin_cpu_supports("avx512vnni"); }

HWY_INLINE WordVec AddQuads(WordVec sum, WordVec a, WordVec b) {
  asm("vpdpbusd %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
  return sum;
}

#elif HWY_ARCH_X86 && HWY_TARGET == HWY_AVX2

inline constexpr bool kTargetHasQuads = true;
// AVX-VNNI, which older compilers cannot ask for by name.
inline bool CpuHasQuads() {
  static const bool kFound = [] {
    unsigned features = 0;
    unsigned unused = 0;
    __get_cpuid_count(7, 1, &features, &unused, &unused, &unused);
    return (features >> 4 & 1) != 0;
  }();
  return kFound;
}

HWY_INLINE WordVec AddQuads(WordVec sum, WordVec a, WordVec b) {
  asm("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sum.raw) : "x"(a.raw), "x"(b.raw));
  return sum;
}

#elif HWY_ARCH_ARM_A64 && HWY_TARGET != HWY_EMU128 && HWY_TARGET != HWY_SCALAR

inline constexpr bool kTargetHasQuads = true;
inline bool CpuHasQuads() { return (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0; }

HWY_INLINE WordVec AddQuads(WordVec sum, WordVec a, WordVec b) {
  asm(".arch_extension dotprod\nsdot %0.4s, %1.16b, %2.16b"
      : "+w"(sum.raw)
      : "w"(a.raw), "w"(b.raw));
  return sum;
}

#else

// The older x86 product of bytes would saturate, so these targets multiply pairs.
inline constexpr bool kTargetHasQuads = false;
inline bool CpuHasQuads() { return false; }
WordVec AddQuads(WordVec sum, WordVec a, WordVec b);  // never called

#endif

}  // namespace snugfit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
