#include "backends/cpu/kernels/elementwise.h"

#include <cfloat>
#include <numbers>

#include "backends/cpu/plain/arithmetic.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/elementwise.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/kernels/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace snugfit::cpu::HWY_NAMESPACE {
namespace {

constexpr hn::Rebind<uint8_t, Floats> kBytes;
constexpr hn::Rebind<int32_t, Floats> kIntegers;

HWY_INLINE Vec LoadRun(const float* run, int64_t step, int64_t i, int64_t lanes) {
  return step == 0 ? Splat(*run) : Load(run + i, lanes);
}

HWY_INLINE Mask LoadBools(const uint8_t* from, int64_t lanes) {
  uint8_t bytes[kLanes] = {};
  std::memcpy(bytes, from, lanes);
  return hn::RebindMask(kFloats,
                        hn::PromoteTo(kIntegers, hn::LoadU(kBytes, bytes)) > hn::Zero(kIntegers));
}

HWY_INLINE void StoreBools(Mask mask, uint8_t* to, int64_t lanes) {
  const auto ones = hn::IfThenElseZero(hn::RebindMask(kIntegers, mask), hn::Set(kIntegers, 1));
  uint8_t bytes[kLanes];
  hn::StoreU(hn::DemoteTo(kBytes, ones), kBytes, bytes);
  std::memcpy(to, bytes, lanes);
}

// `result` where it `holds`. The other lanes are computed one by one.
HWY_NOINLINE Vec RedoUnless(Mask holds, Vec result, BinaryKind kind, Vec a, Vec b) {
  if (hn::AllTrue(kFloats, holds)) return result;
  float left[kLanes];
  float right[kLanes];
  Store(a, left);
  Store(b, right);
  for (int64_t i = 0; i < kLanes; ++i)
    left[i] = static_cast<float>(ApplyBinary(kind, left[i], right[i]));
  return hn::IfThenElse(holds, result, Load(left));
}

HWY_INLINE Mask IsNormal(Vec x) { return Within(hn::Abs(x), FLT_MIN, FLT_MAX); }

// The error of the logarithm grows with the exponent of the result, so that is bounded.
HWY_NOINLINE Vec Pow(Vec a, Vec b) {
  const Vec exponent = b * hn::Log(kFloats, a);
  const Mask holds = hn::And(Within(a, FLT_MIN, FLT_MAX), Within(exponent, -8, 8));
  return RedoUnless(holds, Exp(exponent), BinaryKind::kPow, a, b);
}

HWY_NOINLINE Vec Atan2(Vec a, Vec b) {
  const Vec half_turn = hn::CopySign(Splat(std::numbers::pi_v<float>), a);
  const Vec angle = hn::Atan(kFloats, a / b) + hn::IfThenElseZero(b < Zeros(), half_turn);
  return RedoUnless(IsNormal(a / b), angle, BinaryKind::kAtan2, a, b);
}

// With a fused multiply-add the remainder is exact, provided that the quotient was right.
HWY_NOINLINE Vec Mod(BinaryKind kind, Vec a, Vec b) {
  const bool floors = kind == BinaryKind::kFloorMod;
  const Vec rest = hn::NegMulAdd(floors ? hn::Floor(a / b) : hn::Trunc(a / b), b, a);
  const Mask holds =
      hn::And(hn::Abs(rest) < hn::Abs(b), hn::CopySign(rest, floors ? b : a) == rest);
  return RedoUnless(HWY_NATIVE_FMA ? holds : hn::FirstN(kFloats, 0), rest, kind, a, b);
}

}  // namespace

#define SNUGFIT_OF(expression) [=](Vec x, Vec z) HWY_ATTR { return expression; }

void BinaryRun(BinaryKind kind, const float* a, int64_t a_step, const float* b, int64_t b_step,
               float* y, int64_t count) {
  using enum BinaryKind;
  const auto run = [=](const auto& combine) HWY_ATTR {
    ForEachVector(count, [=](int64_t i, int64_t lanes) HWY_ATTR {
      Store(combine(LoadRun(a, a_step, i, lanes), LoadRun(b, b_step, i, lanes)), y + i, lanes);
    });
  };
  // clang-format off
  switch (kind) {
    case kAdd: return run(SNUGFIT_OF(x + z));
    case kSub: return run(SNUGFIT_OF(x - z));
    case kMul: return run(SNUGFIT_OF(x * z));
    case kDiv: return run(SNUGFIT_OF(x / z));
    case kFloorDiv: return run(SNUGFIT_OF(hn::Floor(x / z)));
    case kPow: return run(SNUGFIT_OF(Pow(x, z)));
    case kMin: return run(SNUGFIT_OF(MinOrNan(x, z)));
    case kMax: return run(SNUGFIT_OF(MaxOrNan(x, z)));
    case kPRelu: return run(SNUGFIT_OF(hn::IfThenElse(x < Zeros(), x * z, x)));
    case kAtan2: return run(SNUGFIT_OF(Atan2(x, z)));
    default: return run(SNUGFIT_OF(Mod(kind, x, z)));
  }
  // clang-format on
}

void CompareRun(BinaryKind kind, const float* a, int64_t a_step, const float* b, int64_t b_step,
                uint8_t* y, int64_t count) {
  const auto run = [=](const auto& compare) HWY_ATTR {
    ForEachVector(count, [=](int64_t i, int64_t lanes) HWY_ATTR {
      StoreBools(compare(LoadRun(a, a_step, i, lanes), LoadRun(b, b_step, i, lanes)), y + i, lanes);
    });
  };
  if (kind == BinaryKind::kEqual) return run(SNUGFIT_OF(x == z));
  if (kind == BinaryKind::kNotEqual) return run(SNUGFIT_OF(hn::Not(x == z)));
  return kind == BinaryKind::kLess ? run(SNUGFIT_OF(x < z)) : run(SNUGFIT_OF(x <= z));
}

#undef SNUGFIT_OF

void SelectRun(const uint8_t* condition, const float* a, int64_t a_step, const float* b,
               int64_t b_step, float* y, int64_t count) {
  ForEachVector(count, [=](int64_t i, int64_t lanes) HWY_ATTR {
    Store(hn::IfThenElse(LoadBools(condition + i, lanes), LoadRun(a, a_step, i, lanes),
                         LoadRun(b, b_step, i, lanes)),
          y + i, lanes);
  });
}

}  // namespace snugfit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace snugfit::cpu {

void BinaryRun(BinaryKind kind, const float* a, int64_t a_step, const float* b, int64_t b_step,
               float* y, int64_t count) {
  SNUGFIT_DISPATCH(BinaryRun)(kind, a, a_step, b, b_step, y, count);
}

void CompareRun(BinaryKind kind, const float* a, int64_t a_step, const float* b, int64_t b_step,
                uint8_t* y, int64_t count) {
  SNUGFIT_DISPATCH(CompareRun)(kind, a, a_step, b, b_step, y, count);
}

void SelectRun(const uint8_t* condition, const float* a, int64_t a_step, const float* b,
               int64_t b_step, float* y, int64_t count) {
  SNUGFIT_DISPATCH(SelectRun)(condition, a, a_step, b, b_step, y, count);
}

}  // namespace snugfit::cpu
#endif
