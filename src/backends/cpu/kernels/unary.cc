#include "backends/cpu/kernels/unary.h"

#include <cfloat>

#include "backends/cpu/plain/arithmetic.h"
#include "base/fail.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/unary.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/kernels/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace snugfit::cpu::HWY_NAMESPACE {
namespace {

HWY_INLINE Vec HardSigmoid(Vec x) {
  return hn::Min(hn::Max(hn::MulAdd(x, Splat(1.0F / 6), Splat(0.5F)), Zeros()), Splat(1));
}

// The tanh form of GELU is x * sigmoid(x * (kGeluLinear + kGeluCubic * x^2)).
constexpr float kGeluLinear = 1.59576912F;
constexpr float kGeluCubic = kGeluLinear * 0.044715F;

HWY_INLINE Vec GeluTanhGate(Vec x) {
  return Sigmoid(x * Polynomial(x * x, {kGeluLinear, kGeluCubic}));
}

// The derivative of x * gate, where the gate is a sigmoid whose argument rises by `slope`.
HWY_INLINE Vec GatedDerivative(Vec x, Vec gate, Vec slope) {
  return hn::MulAdd(gate * (Splat(1) - gate) * x, slope, gate);
}

// The loop has one copy of the function, whose length hides the test for the last vector.
template <class Function>
HWY_NOINLINE void Map(const float* x, float* y, int64_t count, const Function& function) {
  for (int64_t i = 0; i < count; i += kLanes) {
    const int64_t lanes = std::min(kLanes, count - i);
    Store(function(Load(x + i, lanes)), y + i, lanes);
  }
}

HWY_NOINLINE void RedoOutside(UnaryKind kind, float low, float high, const float* x, float* y) {
  for (int64_t i = 0; i < kLanes; ++i) {
    if (!(x[i] >= low && x[i] <= high)) y[i] = static_cast<float>(ApplyUnary(kind, x[i]));
  }
}

// For a function that holds from `low` to `high`. The rare lanes outside are redone one by one.
template <class Function>
HWY_INLINE void MapWithin(UnaryKind kind, float low, float high, const float* x, float* y,
                          int64_t count, const Function& function) {
  Map(x, y, count, [=](Vec value) HWY_ATTR {
    const Vec result = function(value);
    if (hn::AllTrue(kFloats, Within(value, low, high))) return result;
    float arguments[kLanes];
    float results[kLanes];
    Store(value, arguments);
    Store(result, results);
    RedoOutside(kind, low, high, arguments, results);
    return Load(results);
  });
}

}  // namespace

#define SNUGFIT_OF(v, expression) [](Vec v) HWY_ATTR { return expression; }

void UnaryRun(UnaryKind kind, const float* x, float* y, int64_t count) {
  using enum UnaryKind;
  const auto map = [=](const auto& function) HWY_ATTR { Map(x, y, count, function); };
  const auto within = [=](float low, float high, const auto& function)
                          HWY_ATTR { MapWithin(kind, low, high, x, y, count, function); };
  constexpr float kBelowOne = 1 - FLT_EPSILON;
  constexpr float kMostAngle = 1000;  // reducing a larger one loses digits
  // clang-format off
  switch (kind) {
    case kNeg: return map(SNUGFIT_OF(v, hn::Neg(v)));
    case kAbs: return map(SNUGFIT_OF(v, hn::Abs(v)));
    case kSign:
      return map(SNUGFIT_OF(v, hn::IfThenElse(hn::Abs(v) > Zeros(), hn::CopySign(Splat(1), v), v)));
    case kFloor: return map(SNUGFIT_OF(v, hn::Floor(v)));
    case kCeil: return map(SNUGFIT_OF(v, hn::Ceil(v)));
    case kRound: return map(SNUGFIT_OF(v, hn::Round(v)));
    case kSqrt: return map(SNUGFIT_OF(v, hn::Sqrt(v)));
    case kRsqrt: return map(SNUGFIT_OF(v, Splat(1) / hn::Sqrt(v)));
    case kReciprocal: return map(SNUGFIT_OF(v, Splat(1) / v));
    case kExp: return map(SNUGFIT_OF(v, Exp(v)));
    case kExpm1: return within(-100, 88, SNUGFIT_OF(v, hn::Expm1(kFloats, v)));
    case kLog: return within(FLT_MIN, FLT_MAX, SNUGFIT_OF(v, hn::Log(kFloats, v)));
    case kSin: return within(-kMostAngle, kMostAngle, SNUGFIT_OF(v, hn::Sin(kFloats, v)));
    case kCos: return within(-kMostAngle, kMostAngle, SNUGFIT_OF(v, hn::Cos(kFloats, v)));
    case kTan:
      return within(-kMostAngle, kMostAngle,
                    SNUGFIT_OF(v, hn::Sin(kFloats, v) / hn::Cos(kFloats, v)));
    case kAsin: return within(-1, 1, SNUGFIT_OF(v, hn::Asin(kFloats, v)));
    case kAcos: return within(-1, 1, SNUGFIT_OF(v, hn::Acos(kFloats, v)));
    case kAtan: return within(-FLT_MAX, FLT_MAX, SNUGFIT_OF(v, hn::Atan(kFloats, v)));
    case kSinh: return within(-88, 88, SNUGFIT_OF(v, hn::Sinh(kFloats, v)));
    case kCosh: return within(-88, 88, SNUGFIT_OF(v, Splat(0.5F) * (Exp(v) + Exp(hn::Neg(v)))));
    case kTanh: return map(SNUGFIT_OF(v, Tanh(v)));
    case kAsinh: return within(-FLT_MAX, FLT_MAX, SNUGFIT_OF(v, hn::Asinh(kFloats, v)));
    case kAcosh: return within(1, FLT_MAX, SNUGFIT_OF(v, hn::Acosh(kFloats, v)));
    case kAtanh: return within(-kBelowOne, kBelowOne, SNUGFIT_OF(v, hn::Atanh(kFloats, v)));
    case kErf: return map(SNUGFIT_OF(v, Erf(v)));
    case kSigmoid: return map(SNUGFIT_OF(v, Sigmoid(v)));
    case kSoftplus:
      return map(SNUGFIT_OF(v, MaxOrNan(v, Zeros()) + hn::Log1p(kFloats, Exp(hn::Neg(hn::Abs(v))))));
    case kHardSwish: return map(SNUGFIT_OF(v, v * HardSigmoid(v)));
    case kSilu: return map(SNUGFIT_OF(v, v * Sigmoid(v)));
    case kGelu: return map(SNUGFIT_OF(v, v * Normal(v).Below(v)));
    case kGeluTanh: return map(SNUGFIT_OF(v, v * GeluTanhGate(v)));
    case kNot: break;
  }
  // clang-format on
  Ensure(false, "a function of floats has a kernel");
}

void UnaryGradRun(UnaryKind kind, const float* dy, const float* at, float* dx, int64_t count) {
  const auto times = [=](const auto& derivative) HWY_ATTR {
    for (int64_t i = 0; i < count; i += kLanes) {
      const int64_t lanes = std::min(kLanes, count - i);
      Store(Load(dy + i, lanes) * derivative(Load(at + i, lanes)), dx + i, lanes);
    }
  };
  switch (kind) {
    case UnaryKind::kSigmoid:
      return times(SNUGFIT_OF(y, y * (Splat(1) - y)));
    case UnaryKind::kTanh:
      return times(SNUGFIT_OF(y, hn::NegMulAdd(y, y, Splat(1))));
    case UnaryKind::kSoftplus:
      return times(SNUGFIT_OF(x, Sigmoid(x)));
    case UnaryKind::kHardSwish:
      return times([](Vec x) HWY_ATTR {
        return hn::IfThenElse(hn::Abs(x) < Splat(3), Polynomial(x, {0.5F, 1.0F / 3}),
                              HardSigmoid(x));
      });
    case UnaryKind::kSilu:
      return times(SNUGFIT_OF(x, GatedDerivative(x, Sigmoid(x), Splat(1))));
    case UnaryKind::kGelu:
      return times([](Vec x) HWY_ATTR {
        constexpr float kPeakDensity = 0.39894228F;
        const Normal normal(x);
        return hn::MulAdd(x * Splat(kPeakDensity), normal.bell, normal.Below(x));
      });
    case UnaryKind::kGeluTanh:
      return times([](Vec x) HWY_ATTR {
        return GatedDerivative(x, GeluTanhGate(x),
                               Polynomial(x * x, {kGeluLinear, 3 * kGeluCubic}));
      });
    default:
      Ensure(false, "an activation has a gradient kernel");
  }
}

#undef SNUGFIT_OF

}  // namespace snugfit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace snugfit::cpu {

void UnaryRun(UnaryKind kind, const float* x, float* y, int64_t count) {
  SNUGFIT_DISPATCH(UnaryRun)(kind, x, y, count);
}

void UnaryGradRun(UnaryKind kind, const float* dy, const float* at, float* dx, int64_t count) {
  SNUGFIT_DISPATCH(UnaryGradRun)(kind, dy, at, dx, count);
}

}  // namespace snugfit::cpu
#endif
