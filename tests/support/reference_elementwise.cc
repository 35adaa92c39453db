#include <cmath>
#include <numbers>

#include "graph/ops/quantize.h"
#include "graph/ops/reduce.h"
#include "support/reference.h"

namespace snugfit::reference {

double Function(UnaryKind kind, double x) {
  using enum UnaryKind;
  const double cubic = std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * std::pow(x, 3));
  // clang-format off
  switch (kind) {
    case kNeg: return 0 - x;
    case kAbs: return x < 0 ? -x : x;
    case kSign: return x == 0 || std::isnan(x) ? x : std::copysign(1, x);
    case kFloor: return ::floor(x);
    case kCeil: return ::ceil(x);
    case kRound: return std::isinf(x) ? x : x - std::remainder(x, 1);
    case kSqrt: return ::sqrt(x);
    case kRsqrt: return 1 / ::sqrt(x);
    case kReciprocal: return ::pow(x, -1);
    case kExp: return ::exp(x);
    case kExpm1: return ::expm1(x);
    case kLog: return ::log(x);
    case kSin: return ::sin(x);
    case kCos: return ::cos(x);
    case kTan: return ::tan(x);
    case kAsin: return ::asin(x);
    case kAcos: return ::acos(x);
    case kAtan: return ::atan(x);
    case kSinh: return ::sinh(x);
    case kCosh: return ::cosh(x);
    case kTanh: return ::tanh(x);
    case kAsinh: return ::asinh(x);
    case kAcosh: return ::acosh(x);
    case kAtanh: return ::atanh(x);
    case kErf: return ::erf(x);
    case kSigmoid: return 1 / (1 + ::exp(-x));
    case kSoftplus: return x > 40 ? x : ::log1p(::exp(x));
    case kHardSwish: return x * std::min(std::max(x + 3, 0.0), 6.0) / 6;
    case kSilu: return x / (1 + ::exp(-x));
    case kGelu: return 0.5 * x * ::erfc(-x * ::sqrt(0.5));
    case kGeluTanh: return x / (1 + ::exp(-2 * cubic));
    case kNot: return -1 - x;
  }
  // clang-format on
  return NAN;
}

double Function(BinaryKind kind, double a, double b) {
  using enum BinaryKind;
  const auto whole = [](double x) { return static_cast<int64_t>(x); };
  // clang-format off
  switch (kind) {
    case kAdd: return a + b;
    case kSub: return a - b;
    case kMul: return a * b;
    case kDiv: return a / b;
    case kFloorDiv: return std::floor(static_cast<float>(a / b));
    case kFloorMod: return ::fmod(a, b) + (::fmod(a, b) * b < 0 ? b : 0);
    case kTruncMod: return ::fmod(a, b);
    case kPow: return ::pow(a, b);
    case kMin: return std::isunordered(a, b) ? NAN : ::fmin(a, b);
    case kMax: return std::isunordered(a, b) ? NAN : ::fmax(a, b);
    case kPRelu: return a * (a < 0 ? b : 1);
    case kAtan2: return ::atan2(a, b);
    case kEqual: return a == b;
    case kNotEqual: return !(a == b);
    case kLess: return b > a;
    case kLessEqual: return b >= a;
    case kAnd: return static_cast<double>(whole(a) & whole(b));
    case kOr: return static_cast<double>(whole(a) | whole(b));
    case kXor: return static_cast<double>(whole(a) ^ whole(b));
    case kShiftLeft: return a * ::exp2(b);
    case kShiftRight: return ::floor(a / ::exp2(b));
  }
  // clang-format on
  return NAN;
}

namespace {

void Unary(const op::Unary& op, Call& call) {
  for (int64_t i = 0; i < call.y.size(); ++i)
    call.y.values[i] = Function(op.kind, call.x().values[i]);
}

void Clamp(const op::Clamp& op, Call& call) {
  call.y = call.x();
  for (double& value : call.y.values) value = std::clamp<double>(value, op.low, op.high);
}

void Cast(const op::Cast& /*op*/, Call& call) { call.y = call.x(); }

void Binary(const op::Binary& op, Call& call) {
  ForEachIndex(call.y.shape,
               [&](const Shape& i) { call.y[i] = Function(op.kind, call.x(0)[i], call.x(1)[i]); });
}

void Select(const op::Select& /*op*/, Call& call) {
  ForEachIndex(call.y.shape,
               [&](const Shape& i) { call.y[i] = call.x(call.x(0)[i] != 0 ? 1 : 2)[i]; });
}

void Dequantize(const op::Dequantize& op, Call& call) {
  const Quantization& quantization = op.quantization;
  ForEachIndex(call.y.shape, [&](const Shape& i) {
    const int64_t channel = quantization.per_tensor() ? 0 : i.end()[quantization.axis];
    call.y[i] = (call.x()[i] - quantization.zero_points[channel]) * quantization.scales[channel];
  });
}

void Reduce(const op::Reduce& op, Call& call) {
  using enum ReduceKind;
  const auto [combine, start] = op.kind == kMax    ? std::pair(BinaryKind::kMax, -HUGE_VAL)
                                : op.kind == kMin  ? std::pair(BinaryKind::kMin, HUGE_VAL)
                                : op.kind == kProd ? std::pair(BinaryKind::kMul, 1.0)
                                                   : std::pair(BinaryKind::kAdd, 0.0);
  std::ranges::fill(call.y.values, start);
  ForEachIndex(call.x().shape, [&, combine = combine](const Shape& i) {
    double& total = call.y[i];
    total = Function(combine, total, call.x()[i]);
  });
  if (op.kind != kMean) return;
  for (double& value : call.y.values) value *= static_cast<double>(call.y.size()) / call.x().size();
}

void CumSum(const op::CumSum& op, Call& call) {
  ForEachIndex(call.y.shape, [&](const Shape& i) {
    Shape from = i;
    for (int64_t& k = from[op.axis] = 0; k < call.y.shape[op.axis]; ++k) {
      const bool counts = k == i[op.axis] ? !op.exclusive : (k > i[op.axis]) == op.reverse;
      if (counts) call.y[i] += call.x()[from];
    }
  });
}

}  // namespace

void AddElementwiseRules(Rules& rules) {
  rules.Add(Unary, Clamp, Cast, Binary, Select, Dequantize, Reduce, CumSum);
}

}  // namespace snugfit::reference
