#include "backends/cpu/plain/arithmetic.h"

#include <cmath>
#include <concepts>
#include <numbers>

#include "base/fail.h"

namespace snugfit::cpu {
namespace {

[[noreturn]] void FailOn(const Op& op) {
  Fail(ErrorCode::kInternal, "internal error, {} was given a type that it lacks", op.Name());
}

double Sigmoid(double x) { return 1 / (1 + std::exp(-x)); }

template <class T>
bool IsNegative(T x) {
  if constexpr (std::is_signed_v<T>) return x < 0;
  return false;
}

// The kinds that need only an order.
template <class T>
T Compare(BinaryKind kind, T a, T b) {
  using enum BinaryKind;
  // clang-format off
  switch (kind) {
    case kMin: return a < b || a != a ? a : b;  // NOLINT(misc-redundant-expression): finds NaN
    case kMax: return a > b || a != a ? a : b;  // NOLINT(misc-redundant-expression)
    case kEqual: return a == b;
    case kNotEqual: return a != b;
    case kLess: return a < b;
    case kLessEqual: return a <= b;
    default: FailOn(op::Binary{kind});
  }
  // clang-format on
}

template <std::integral T>
T Divide(BinaryKind kind, T a, T b) {
  if (b == 0) Reject("{} divides the integer {} by zero", op::Binary{kind}.Name(), a);
  // The lowest value over -1 would trap.
  const bool negates = IsNegative(b) && b == static_cast<T>(-1);
  const T quotient = negates ? static_cast<T>(-static_cast<uint64_t>(a)) : a / b;
  const T rest = negates ? 0 : a % b;
  const bool rounded_up = rest != 0 && IsNegative(rest) != IsNegative(b);
  if (kind == BinaryKind::kDiv) return quotient;
  if (kind == BinaryKind::kFloorDiv) return quotient - (rounded_up ? 1 : 0);
  return kind == BinaryKind::kFloorMod && rounded_up ? rest + b : rest;
}

template <std::integral T>
T Power(T base, T exponent) {
  uint64_t power = 1;
  auto square =
      static_cast<uint64_t>(IsNegative(exponent) ? Divide<T>(BinaryKind::kDiv, 1, base) : base);
  for (auto bits = static_cast<uint64_t>(exponent); bits != 0; bits >>= 1, square *= square) {
    if ((bits & 1) != 0) power *= square;
  }
  return static_cast<T>(power);
}

template <std::integral T>
T ApplyUnary(UnaryKind kind, T x) {
  const auto negated = static_cast<T>(-static_cast<uint64_t>(x));
  // clang-format off
  switch (kind) {
    case UnaryKind::kNeg: return negated;
    case UnaryKind::kAbs: return IsNegative(x) ? negated : x;
    case UnaryKind::kSign: return IsNegative(x) ? -1 : x != 0;
    case UnaryKind::kNot: return ~x;
    default: FailOn(op::Unary{kind});
  }
  // clang-format on
}

template <std::integral T>
T ApplyBinary(BinaryKind kind, T a, T b) {
  using enum BinaryKind;
  // Unsigned, since overflow must wrap.
  const auto left = static_cast<uint64_t>(a);
  const auto right = static_cast<uint64_t>(b);
  // clang-format off
  switch (kind) {
    case kAdd: return left + right;
    case kSub: return left - right;
    case kMul: return left * right;
    case kDiv: case kFloorDiv: case kFloorMod: case kTruncMod: return Divide(kind, a, b);
    case kPow: return Power(a, b);
    case kPRelu: return IsNegative(a) ? left * right : left;
    case kAnd: return a & b;
    case kOr: return a | b;
    case kXor: return a ^ b;
    case kShiftLeft: return right < 64 ? left << right : 0;
    case kShiftRight: return right < 64 ? a >> right : IsNegative(a) ? -1 : 0;
    default: return Compare(kind, a, b);
  }
  // clang-format on
}

template <class Visitor>
void VisitWideType(DType dtype, const Visitor& visit) {
  if (dtype == DType::kFloat64) return visit(double{});
  return dtype == DType::kInt64 ? visit(int64_t{}) : visit(uint64_t{});
}

}  // namespace

DType WideType(DType dtype) {
  if (IsFloat(dtype)) return DType::kFloat64;
  return dtype == DType::kUint64 ? DType::kUint64 : DType::kInt64;
}

double ApplyUnary(UnaryKind kind, double x) {
  using enum UnaryKind;
  constexpr double kGeluSlope = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  // clang-format off
  switch (kind) {
    case kNeg: return -x;
    case kAbs: return std::abs(x);
    case kSign: return x > 0 ? 1 : x < 0 ? -1 : x;
    case kFloor: return std::floor(x);
    case kCeil: return std::ceil(x);
    case kRound: return std::nearbyint(x);
    case kSqrt: return std::sqrt(x);
    case kRsqrt: return 1 / std::sqrt(x);
    case kReciprocal: return 1 / x;
    case kExp: return std::exp(x);
    case kExpm1: return std::expm1(x);
    case kLog: return std::log(x);
    case kSin: return std::sin(x);
    case kCos: return std::cos(x);
    case kTan: return std::tan(x);
    case kAsin: return std::asin(x);
    case kAcos: return std::acos(x);
    case kAtan: return std::atan(x);
    case kSinh: return std::sinh(x);
    case kCosh: return std::cosh(x);
    case kTanh: return std::tanh(x);
    case kAsinh: return std::asinh(x);
    case kAcosh: return std::acosh(x);
    case kAtanh: return std::atanh(x);
    case kErf: return std::erf(x);
    case kSigmoid: return Sigmoid(x);
    case kSoftplus: return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x)));
    case kHardSwish: return x * std::clamp(x / 6 + 0.5, 0.0, 1.0);
    case kSilu: return x * Sigmoid(x);
    case kGelu: return x * std::erfc(-x / std::numbers::sqrt2) / 2;
    case kGeluTanh: return x * Sigmoid(kGeluSlope * (x + 0.044715 * x * x * x));
    case kNot: break;
  }
  // clang-format on
  FailOn(op::Unary{kind});
}

double ApplyBinary(BinaryKind kind, double a, double b) {
  using enum BinaryKind;
  const auto with_sign_of_b = [=](double rest) {
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
  };
  // clang-format off
  switch (kind) {
    case kAdd: return a + b;
    case kSub: return a - b;
    case kMul: return a * b;
    case kDiv: return a / b;
    case kFloorDiv: return std::floor(a / b);
    case kFloorMod: return with_sign_of_b(std::fmod(a, b));
    case kTruncMod: return std::fmod(a, b);
    case kPow: return std::pow(a, b);
    case kPRelu: return a < 0 ? a * b : a;
    case kAtan2: return std::atan2(a, b);
    default: return Compare(kind, a, b);
  }
  // clang-format on
}

void PlainUnaryRun(UnaryKind kind, DType dtype, const void* x, void* y, int64_t count) {
  VisitWideType(dtype, [=]<class T>(T) {
    for (int64_t i = 0; i < count; ++i)
      static_cast<T*>(y)[i] = ApplyUnary(kind, static_cast<const T*>(x)[i]);
  });
}

void PlainBinaryRun(BinaryKind kind, DType dtype, const void* a, int64_t a_step, const void* b,
                    int64_t b_step, void* y, int64_t count) {
  VisitWideType(dtype, [=]<class T>(T) {
    for (int64_t i = 0; i < count; ++i) {
      static_cast<T*>(y)[i] = ApplyBinary(kind, static_cast<const T*>(a)[i * a_step],
                                          static_cast<const T*>(b)[i * b_step]);
    }
  });
}

}  // namespace snugfit::cpu
