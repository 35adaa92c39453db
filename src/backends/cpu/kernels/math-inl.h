// Functions of a vector that hold for every float, infinities and NaN included. Highway's own hold
// only within a range each. Included once for each target.
#if defined(SNUGFIT_MATH_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SNUGFIT_MATH_INL_H
#undef SNUGFIT_MATH_INL_H
#else
#define SNUGFIT_MATH_INL_H
#endif

#include "backends/cpu/kernels/vector-inl.h"

#include <hwy/contrib/math/math-inl.h>

HWY_BEFORE_NAMESPACE();
namespace snugfit::cpu::HWY_NAMESPACE {

using Mask = hn::Mask<Floats>;

HWY_INLINE Vec KeepNan(Vec x, Vec result) { return hn::IfThenElse(hn::IsNaN(x), x, result); }
HWY_INLINE Vec MaxOrNan(Vec a, Vec b) { return KeepNan(a, hn::IfThenElse(a > b, a, b)); }
HWY_INLINE Vec MinOrNan(Vec a, Vec b) { return KeepNan(a, hn::IfThenElse(a < b, a, b)); }
HWY_INLINE Mask Within(Vec x, float low, float high) {
  return hn::And(x >= Splat(low), x <= Splat(high));
}

// The first `lanes` lanes from memory, and `rest` in the others.
HWY_INLINE Vec LoadOr(Vec rest, const float* from, int64_t lanes) {
  return lanes == kLanes ? Load(from)
                         : hn::IfThenElse(hn::FirstN(kFloats, lanes), Load(from, lanes), rest);
}

// The sum of terms[i] * x^i.
template <int N>
HWY_INLINE Vec Polynomial(Vec x, const float (&terms)[N]) {
  Vec sum = Splat(terms[N - 1]);
  SNUGFIT_UNROLL for (int i = N - 2; i >= 0; --i) sum = hn::MulAdd(sum, x, Splat(terms[i]));
  return sum;
}

// 2^n * exp(r), with r = x - n ln 2 no larger than ln 2 / 2. It takes half the steps of Highway's
// by giving zero for what would be a denormal.
HWY_INLINE Vec Exp(Vec x) {
  // Adding this rounds to a whole number, and leaves the exponent field of 2^(n - 1) in the low
  // bits. 2^n itself would overflow too early, so the polynomial is a fit of 2 exp(r), to 1e-7.
  constexpr float kRounder = 0x1.8p23F + 126;
  constexpr float kTerms[] = {
      2, 1.99999941F, 0.999982961F, 0.333352753F, 0.0837962637F, 0.0165805956F};
  const Vec bounded = hn::Min(hn::Max(x, Splat(-87.3F)), Splat(89));
  const Vec rounded = hn::MulAdd(bounded, Splat(1.44269504F), Splat(kRounder));
  const Vec n = rounded - Splat(kRounder);
  // ln 2 in two parts, of which the first multiplies exactly.
  const Vec r =
      hn::MulAdd(n, Splat(2.12194440e-4F), hn::NegMulAdd(n, Splat(0.693359375F), bounded));
  const auto exponent = hn::ShiftLeft<23>(hn::BitCast(hn::RebindToUnsigned<Floats>(), rounded));
  return KeepNan(x, Polynomial(r, kTerms) * hn::BitCast(kFloats, exponent));
}

HWY_INLINE Vec Tanh(Vec x) { return KeepNan(x, hn::Tanh(kFloats, x)); }

HWY_INLINE Vec Sigmoid(Vec x) {
  const Vec small = Exp(hn::Neg(hn::Abs(x)));
  return hn::IfThenElse(x < Zeros(), small, Splat(1)) / (Splat(1) + small);
}

// The standard normal distribution at x.
struct Normal {
  Vec bell;  // exp(-x^2 / 2)
  Vec tail;  // the probability beyond |x|

  // A minimax fit, to 2e-7 of the tail however small that is.
  HWY_INLINE explicit Normal(Vec x) : bell(Exp(Splat(-0.5F) * x * x)) {
    constexpr float kTerms[] = {0.124662349F,    0.124903271F, 0.109673006F,  0.10539964F,
                                -0.00451794715F, 0.140351427F, -0.135798786F, 0.035327143F};
    const Vec t = Splat(1) / hn::MulAdd(hn::Abs(x), Splat(0.3125F), Splat(1));
    tail = bell * t * Polynomial(t, kTerms);
  }

  HWY_INLINE Vec Below(Vec x) const { return hn::IfThenElse(x < Zeros(), tail, Splat(1) - tail); }
};

// Near zero the tail would cancel, so there erf(x) / x has a fit of its own.
HWY_INLINE Vec Erf(Vec x) {
  constexpr float kTerms[] = {1.12837917F,    -0.376126188F,  0.112833765F,
                              -0.0268346202F, 0.00511433513F, -0.000674942842F};
  const Vec far = hn::NegMulAdd(Splat(2), Normal(x * Splat(1.41421356F)).tail, Splat(1));
  return hn::IfThenElse(hn::Abs(x) < Splat(0.75F), x * Polynomial(x * x, kTerms),
                        hn::CopySign(far, x));
}

}  // namespace snugfit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
