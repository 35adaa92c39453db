// What every kernel uses of a vector. Included once for each target, so it has no usual guard.
#if defined(SNUGFIT_VECTOR_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SNUGFIT_VECTOR_INL_H
#undef SNUGFIT_VECTOR_INL_H
#else
#define SNUGFIT_VECTOR_INL_H
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <cstdint>
#include <cstring>

#include "backends/cpu/kernels/dispatch.h"

// Register tiles are arrays, which stay in registers only when their loops are gone.
#ifndef SNUGFIT_UNROLL
#ifdef NDEBUG
#define SNUGFIT_UNROLL _Pragma("GCC unroll 32")
#else
#define SNUGFIT_UNROLL
#endif
#endif

HWY_BEFORE_NAMESPACE();
namespace snugfit::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::ScalableTag<float>;
using Vec = hn::Vec<Floats>;
inline constexpr Floats kFloats;
inline constexpr int64_t kLanes = hn::MaxLanes(kFloats);

inline constexpr int kRegisters = HWY_ARCH_X86 && HWY_TARGET > HWY_AVX3 ? 16 : 32;
// A tile leaves a quarter of the registers for its operands.
inline constexpr int kAccumulators = kRegisters * 3 / 4;
inline constexpr int kTileVectors = kRegisters == 32 ? 4 : 3;

HWY_INLINE Vec Splat(float value) { return hn::Set(kFloats, value); }
HWY_INLINE Vec Zeros() { return hn::Zero(kFloats); }
HWY_INLINE Vec Load(const float* from) { return hn::LoadU(kFloats, from); }
HWY_INLINE void Store(Vec value, float* to) { hn::StoreU(value, kFloats, to); }
HWY_INLINE float Sum(Vec value) { return hn::GetLane(hn::SumOfLanes(kFloats, value)); }

// The address may lie outside any array, so it is not formed as a pointer into one.
HWY_INLINE void PrefetchAhead(const float* from, int64_t floats) {
  const uintptr_t address = reinterpret_cast<uintptr_t>(from) + floats * sizeof(float);
  __builtin_prefetch(reinterpret_cast<const void*>(address));  // NOLINT(performance-no-int-to-ptr)
}

// The first `count` lanes, at most kLanes. No byte beyond them is touched; other lanes load as 0.
HWY_INLINE Vec Load(const float* from, int64_t count) {
  if (count == kLanes) return Load(from);
#if HWY_MEM_OPS_MIGHT_FAULT
  float lanes[kLanes] = {};
  for (int64_t i = 0; i < kLanes - 1; ++i) lanes[i] = i < count ? from[i] : 0;
  return Load(lanes);
#else
  return hn::MaskedLoad(hn::FirstN(kFloats, count), kFloats, from);
#endif
}

HWY_INLINE void Store(Vec value, float* to, int64_t count) {
  if (count == kLanes) return Store(value, to);
#if HWY_MEM_OPS_MIGHT_FAULT
  float lanes[kLanes];
  Store(value, lanes);
  for (int64_t i = 0; i < kLanes - 1; ++i) {
    if (i < count) to[i] = lanes[i];
  }
#else
  hn::BlendedStore(value, hn::FirstN(kFloats, count), kFloats, to);
#endif
}

// Calls body(index, lanes) for each vector of `count` elements. The tail reuses the loop's body.
template <class Body>
HWY_INLINE void ForEachVector(int64_t count, const Body& body) {
  int64_t index = 0;
  for (; index + kLanes <= count; index += kLanes) body(index, kLanes);
  if (index < count) body(index, count - index);
}

}  // namespace snugfit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
