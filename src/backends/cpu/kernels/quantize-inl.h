// Between vectors of floats and narrow integers in memory. Included once for each target.
#if defined(SNUGFIT_QUANTIZE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SNUGFIT_QUANTIZE_INL_H
#undef SNUGFIT_QUANTIZE_INL_H
#else
#define SNUGFIT_QUANTIZE_INL_H
#endif

#include <type_traits>

#include "backends/cpu/kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace snugfit::cpu::HWY_NAMESPACE {

using Words = hn::ScalableTag<int32_t>;
using WordVec = hn::Vec<Words>;
inline constexpr Words kWords;

// A float of less than 2^22, plus this, is rounded to a whole number that lies in the low bits.
inline constexpr float kRounder = 0x1.8p23F;

// `count` of them, at most kLanes. No byte beyond them is touched.
template <class T>
HWY_INLINE WordVec LoadIntegers(const T* from, int64_t count = kLanes) {
  const hn::Rebind<T, Words> narrow;
  if (HWY_LIKELY(count == kLanes)) return hn::PromoteTo(kWords, hn::LoadU(narrow, from));
  T lanes[kLanes] = {};
  std::memcpy(lanes, from, count * sizeof(T));
  return hn::PromoteTo(kWords, hn::LoadU(narrow, lanes));
}

template <class T>
HWY_INLINE Vec LoadAsFloats(const T* from, int64_t count = kLanes) {
  return hn::ConvertTo(kFloats, LoadIntegers(from, count));
}

// For floats to which kRounder has been added, and which lie in T's range or its signed twin's.
template <class T>
HWY_INLINE void StoreRounded(Vec rounded, T* to, int64_t count = kLanes) {
  using Bits = std::make_unsigned_t<T>;
  const hn::Rebind<Bits, Words> narrow;
  const auto bits = hn::TruncateTo(narrow, hn::BitCast(hn::RebindToUnsigned<Words>(), rounded));
  if (HWY_LIKELY(count == kLanes)) return hn::StoreU(bits, narrow, reinterpret_cast<Bits*>(to));
  Bits lanes[kLanes];
  hn::StoreU(bits, narrow, lanes);
  std::memcpy(to, lanes, count * sizeof(T));
}

}  // namespace snugfit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
