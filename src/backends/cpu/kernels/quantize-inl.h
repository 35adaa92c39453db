// Between vectors of floats and narrow integers in memory. Included once for each target.
#if defined(SNUGFIT_QUANTIZE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SNUGFIT_QUANTIZE_INL_H
#undef SNUGFIT_QUANTIZE_INL_H
#else
#define SNUGFIT_QUANTIZE_INL_H
#endif

#include <type_traits>

#include "backends/cpu/kernels/vector-inl.h"
#include "graph/ops/integer.h"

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
#if HWY_MEM_OPS_MIGHT_FAULT
  T lanes[kLanes] = {};
  for (int64_t i = 0; i < kLanes - 1; ++i) lanes[i] = i < count ? from[i] : 0;
  return hn::PromoteTo(kWords, hn::LoadU(narrow, lanes));
#else
  return hn::PromoteTo(kWords, hn::MaskedLoad(hn::FirstN(narrow, count), narrow, from));
#endif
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
#if HWY_MEM_OPS_MIGHT_FAULT
  Bits lanes[kLanes];
  hn::StoreU(bits, narrow, lanes);
  std::memcpy(to, lanes, count * sizeof(T));
#else
  hn::BlendedStore(bits, hn::FirstN(narrow, count), narrow, reinterpret_cast<Bits*>(to));
#endif
}

// Rounds to the nearest even. The limits have kRounder added.
HWY_INLINE void StoreClamped(Vec steps, Vec low, Vec high, uint8_t* to, int64_t count) {
  StoreRounded(hn::Min(hn::Max(steps + Splat(kRounder), low), high), to, count);
}

// So that one kernel serves int8 and uint8: a byte ^ flip is unsigned, with the zero point `zero`.
struct Unsigned {
  explicit Unsigned(const Grid& grid)
      : flip(grid.dtype == DType::kInt8 ? 128 : 0), zero(grid.zero_point + flip) {}

  uint8_t flip;
  int32_t zero;
};

// Calls body(index) for each N of at least N elements. The last call may overlap the one before.
template <int64_t N, class Body>
HWY_INLINE void ForEachOverlapping(int64_t count, const Body& body) {
  for (int64_t index = 0; index < count - N; index += N) body(index);
  body(count - N);
}

}  // namespace snugfit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
