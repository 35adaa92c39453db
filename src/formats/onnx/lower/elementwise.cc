#include "graph/ops/elementwise.h"

#include "base/fail.h"
#include "formats/onnx/operators.h"

namespace snugfit::onnx {
namespace {

using U = UnaryKind;
using B = BinaryKind;

template <UnaryKind kKind>
Value Map(const Call& call) {
  return Unary(kKind, call.Input(0));
}

template <BinaryKind kKind>
Value Pair(const Call& call) {
  return Binary(kKind, call.Input(0), call.Input(1));
}

template <BinaryKind kKind>
Value SwappedPair(const Call& call) {
  return Binary(kKind, call.Input(1), call.Input(0));
}

Value FoldInputs(BinaryKind kind, const Call& call) {
  Value result = call.Input(0);
  for (int slot = 1; slot < call.input_count(); ++slot) {
    result = Binary(kind, result, call.Input(slot));
  }
  return result;
}

Value Pow(const Call& call) {
  const Value base = call.Input(0);
  const Value exponent = call.Input(1);
  const bool widens = IsFloat(exponent.dtype()) && !IsFloat(base.dtype());
  const DType common = widens ? DType::kFloat64 : base.dtype();
  const Value wide = Cast(base, common);
  return Cast(Binary(B::kPow, wide, Cast(exponent, common)), base.dtype());
}

Value Mod(const Call& call) {
  return Binary(call.Flag("fmod") ? B::kTruncMod : B::kFloorMod, call.Input(0), call.Input(1));
}

Value BitShift(const Call& call) {
  const B kind = call.Choice<B>("direction", {{"LEFT", B::kShiftLeft}, {"RIGHT", B::kShiftRight}});
  return Binary(kind, call.Input(0), call.Input(1));
}

Value IsInf(const Call& call) {
  const Value x = call.Input(0);
  // Nothing equals NaN.
  const auto equals = [&](std::string_view wanted, double infinity) {
    const double nothing = std::numeric_limits<double>::quiet_NaN();
    return Equal(x, Scalar(x, call.Flag(wanted, true) ? infinity : nothing));
  };
  const Value positive = equals("detect_positive", kInfinity);
  return Binary(B::kOr, positive, equals("detect_negative", -kInfinity));
}

Value Clip(const Call& call) {
  Value x = call.Input(0);
  const std::optional<double> low =
      call.HasInput(1) ? call.ConstantScalar(1) : call.Float("min", -kInfinity);
  const std::optional<double> high =
      call.HasInput(2) ? call.ConstantScalar(2) : call.Float("max", kInfinity);
  if (call.opset() < 11 || (low && high && *low <= *high && x.dtype() == DType::kFloat32)) {
    return Clamp(x, static_cast<float>(low.value_or(0)), static_cast<float>(high.value_or(0)));
  }
  if (call.HasInput(1)) x = Binary(B::kMax, x, call.Input(1));
  return call.HasInput(2) ? Binary(B::kMin, x, call.Input(2)) : x;
}

Value PRelu(const Call& call) {
  MarkWeight(call.Input(1), WeightKind::kSlope);
  return Pair<B::kPRelu>(call);
}

Value Selu(const Call& call) {
  return Elu(call.Input(0), call.Float("alpha", 1.67326319F)) * call.Float("gamma", 1.05070102F);
}

Value Celu(const Call& call) {
  const Value x = call.Input(0);
  const double alpha = call.Float("alpha", 1);
  return Clamp(x, 0) + Unary(U::kExpm1, Clamp(x, -kInfinity, 0) * (1 / alpha)) * alpha;
}

Value Gelu(const Call& call) {
  return Unary(call.Choice<U>("approximate", {{"none", U::kGelu}, {"tanh", U::kGeluTanh}}),
               call.Input(0));
}

Value Swish(const Call& call) {
  const Value x = call.Input(0);
  const float alpha = call.Float("alpha", 1);
  return alpha == 1 ? Unary(U::kSilu, x) : x * Unary(U::kSigmoid, x * alpha);
}

Value Mish(const Call& call) { return call.Input(0) * Unary(U::kTanh, Map<U::kSoftplus>(call)); }

Value Softsign(const Call& call) { return call.Input(0) / (Map<U::kAbs>(call) + 1); }

Value ThresholdedRelu(const Call& call) {
  const Value x = call.Input(0);
  return Select(Less(Scalar(x, call.Float("alpha", 1)), x), x, Scalar(x, 0));
}

Value Shrink(const Call& call) {
  const DType dtype = call.Input(0).dtype();
  const Value x = Cast(call.Input(0), IsFloat(dtype) ? dtype : DType::kFloat64);
  const float bias = call.Float("bias", 0);
  const float lambda = call.Float("lambd", 0.5);
  const Value above = Select(Less(Scalar(x, lambda), x), x + -bias, Scalar(x, 0));
  return Cast(Select(Less(x, Scalar(x, -lambda)), x + bias, above), dtype);
}

// Inference leaves nothing out.
Values Dropout(const Call& call) {
  const Value x = call.Input(0);
  if (call.InputInt(2, 0) != 0 && call.InputNumber(1, 0.5) != 0) {
    Reject("{}", kNoTrainingMode);
  }
  if (!call.Wants(1)) return {x};
  const Value mask = Full(x, x.shape(), 1);
  return {x, call.opset() < 10 ? mask : Cast(mask, DType::kBool)};
}

constexpr OperatorRule kElementwiseRules[] = {
    {"Abs", Map<U::kAbs>},
    {"Acos", Map<U::kAcos>},
    {"Acosh", Map<U::kAcosh>},
    {"Asin", Map<U::kAsin>},
    {"Asinh", Map<U::kAsinh>},
    {"Atan", Map<U::kAtan>},
    {"Atanh", Map<U::kAtanh>},
    {"Cos", Map<U::kCos>},
    {"Cosh", Map<U::kCosh>},
    {"Erf", Map<U::kErf>},
    {"Exp", Map<U::kExp>},
    {"Log", Map<U::kLog>},
    {"Neg", Map<U::kNeg>},
    {"Reciprocal", Map<U::kReciprocal>},
    {"Sin", Map<U::kSin>},
    {"Sinh", Map<U::kSinh>},
    {"Sqrt", Map<U::kSqrt>},
    {"Tan", Map<U::kTan>},
    {"Ceil", Map<U::kCeil>, kNoGradient},
    {"Floor", Map<U::kFloor>, kNoGradient},
    {"Round", Map<U::kRound>, kNoGradient},
    {"Sign", Map<U::kSign>, kNoGradient},

    {"Add", Pair<B::kAdd>},
    {"Sub", Pair<B::kSub>},
    {"Mul", Pair<B::kMul>},
    {"Div", Pair<B::kDiv>},
    {"Mod", Mod},
    {"Pow", Pow},
    {"Max", +[](const Call& call) { return FoldInputs(B::kMax, call); }},
    {"Min", +[](const Call& call) { return FoldInputs(B::kMin, call); }},
    {"Sum", +[](const Call& call) { return FoldInputs(B::kAdd, call); }},
    {"Mean",
     +[](const Call& call) { return FoldInputs(B::kAdd, call) * (1.0 / call.input_count()); }},
    {"Where",
     +[](const Call& call) { return Select(call.Input(0), call.Input(1), call.Input(2)); }},
    {"Cast", +[](const Call& call) { return Cast(call.Input(0), ComputedType(call.Int("to"))); }},
    {"CastLike", +[](const Call& call) { return Cast(call.Input(0), call.Input(1).dtype()); }},
    {"Dropout", Dropout},

    {"Equal", Pair<B::kEqual>, kNoGradient},
    {"Less", Pair<B::kLess>, kNoGradient},
    {"LessOrEqual", Pair<B::kLessEqual>, kNoGradient},
    {"Greater", SwappedPair<B::kLess>, kNoGradient},
    {"GreaterOrEqual", SwappedPair<B::kLessEqual>, kNoGradient},
    {"IsInf", IsInf, kNoGradient},
    {"IsNaN", +[](const Call& call) { return IsNan(call.Input(0)); }, kNoGradient},
    {"And", Pair<B::kAnd>, kNoGradient},
    {"Or", Pair<B::kOr>, kNoGradient},
    {"Xor", Pair<B::kXor>, kNoGradient},
    {"Not", Map<U::kNot>, kNoGradient},
    {"BitwiseAnd", Pair<B::kAnd>, kNoGradient},
    {"BitwiseOr", Pair<B::kOr>, kNoGradient},
    {"BitwiseXor", Pair<B::kXor>, kNoGradient},
    {"BitwiseNot", Map<U::kNot>, kNoGradient},
    {"BitShift", BitShift, kNoGradient},

    {"Celu", Celu},
    {"Clip", Clip},
    {"Elu", +[](const Call& call) { return Elu(call.Input(0), call.Float("alpha", 1)); }},
    {"Gelu", Gelu},
    {"HardSigmoid",
     +[](const Call& call) {
       return HardSigmoid(call.Input(0), call.Float("alpha", 0.2F), call.Float("beta", 0.5F));
     }},
    {"HardSwish", Map<U::kHardSwish>},
    {"LeakyRelu",
     +[](const Call& call) { return LeakyRelu(call.Input(0), call.Float("alpha", 0.01F)); }},
    {"Mish", Mish},
    {"PRelu", PRelu},
    {"Relu", +[](const Call& call) { return Clamp(call.Input(0), 0); }},
    {"Selu", Selu},
    {"Shrink", Shrink},
    {"Sigmoid", Map<U::kSigmoid>},
    {"Softplus", Map<U::kSoftplus>},
    {"Softsign", Softsign},
    {"Swish", Swish},
    {"Tanh", Map<U::kTanh>},
    {"ThresholdedRelu", ThresholdedRelu},
};

}  // namespace

OperatorRules ElementwiseRules() { return kElementwiseRules; }

}  // namespace snugfit::onnx
