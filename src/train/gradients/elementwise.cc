#include "graph/ops/elementwise.h"

#include <numbers>

#include "graph/ops/reduce.h"
#include "train/gradients/rules.h"

namespace snugfit {
namespace {

// Nothing for a function that is constant between its steps.
std::optional<Value> UnaryInputGradient(UnaryKind kind, Value x, Value y, Value dy) {
  using enum UnaryKind;
  const auto one_minus_square = [&] { return (1 - x) * (x + 1); };
  // clang-format off
  switch (kind) {
    case kNeg: return -dy;
    case kAbs: return dy * Unary(kSign, x);
    case kSqrt: return dy * 0.5 / y;
    case kRsqrt: return dy * -0.5 * (y * y * y);
    case kReciprocal: return -(dy * y * y);
    case kExp: return dy * y;
    case kExpm1: return dy * (y + 1);
    case kLog: return dy / x;
    case kSin: return dy * Unary(kCos, x);
    case kCos: return -(dy * Unary(kSin, x));
    case kTan: return dy * (y * y + 1);
    case kAsin: return dy * Unary(kRsqrt, one_minus_square());
    case kAcos: return -(dy * Unary(kRsqrt, one_minus_square()));
    case kAtan: return dy / (x * x + 1);
    case kSinh: return dy * Unary(kCosh, x);
    case kCosh: return dy * Unary(kSinh, x);
    case kAsinh: return dy / Unary(kCosh, y);
    case kAcosh: return dy / Unary(kSinh, y);
    case kAtanh: return dy / one_minus_square();
    case kErf: return dy * Unary(kExp, -(x * x)) * (2 * std::numbers::inv_sqrtpi);
    case kSign: case kFloor: case kCeil: case kRound: case kNot: return std::nullopt;
    case kTanh: case kSigmoid: case kSoftplus: case kHardSwish: case kSilu: case kGelu:
    case kGeluTanh: break;
  }
  // clang-format on
  const op::UnaryGrad gradient{kind};
  return x.graph().ApplyOne(gradient, {dy, gradient.ReadsOutput() ? y : x});
}

void UnaryGradient(const op::Unary& unary, Backward& node) {
  node.gradients[0] = UnaryInputGradient(unary.kind, node.inputs[0], node.outputs[0], node.dy);
}

Value ZeroWhere(Value condition, Value x) { return Select(condition, Scalar(x, 0), x); }

void ClampGradient(const op::Clamp& clamp, Backward& node) {
  if (clamp.lets_return) {
    const Value excess = node.inputs[0] - node.outputs[0];
    return node.Give(0, ZeroWhere(Less(excess * node.dy, Scalar(excess, 0)), node.dy));
  }
  const Value mask = node.Save(op::ClampMask{clamp}, node.outputs);
  node.Give(0, node.graph.ApplyOne(op::ApplyMask{}, {node.dy, mask}));
}

// Where 0 meets infinity the limit is taken to be 0, as in PyTorch.
Value PowerDerivative(Value base, Value exponent, Value power, bool by_base) {
  const Value zero = Scalar(base, 0);
  if (!by_base) return ZeroWhere(Equal(base, zero), power * Unary(UnaryKind::kLog, base));
  return ZeroWhere(Equal(exponent, zero), exponent * Binary(BinaryKind::kPow, base, exponent + -1));
}

// Equal operands share the gradient evenly.
Value WinnerGradient(Value operand, Value other, Value y, Value dy) {
  return Select(Equal(operand, other), dy * 0.5, Select(Equal(operand, y), dy, Scalar(dy, 0)));
}

// The gradient of the first or the second operand, in the shape of the output.
std::optional<Value> OperandGradient(BinaryKind kind, const Backward& node, bool first) {
  const Value a = node.inputs[0];
  const Value b = node.inputs[1];
  const Value y = node.outputs[0];
  const Value dy = node.dy;
  switch (kind) {
    case BinaryKind::kAdd:
      return dy;
    case BinaryKind::kSub:
      return first ? dy : -dy;
    case BinaryKind::kMul:
      return dy * (first ? b : a);
    case BinaryKind::kDiv:
      return first ? dy / b : dy * y / -b;
    case BinaryKind::kFloorMod:
    case BinaryKind::kTruncMod:  // y = a - b * a whole number
      return first ? dy : dy * Unary(UnaryKind::kRound, (y - a) / b);
    case BinaryKind::kPow:
      return dy * PowerDerivative(a, b, y, first);
    case BinaryKind::kMin:
    case BinaryKind::kMax:
      return first ? WinnerGradient(a, b, y, dy) : WinnerGradient(b, a, y, dy);
    case BinaryKind::kPRelu:
      return first ? Select(Less(Scalar(a, 0), a), dy, dy * b) : dy * Clamp(a, -kInfinity, 0);
    case BinaryKind::kAtan2:
      return dy * (first ? b : -a) / (a * a + b * b);
    default:  // constant between steps, or not a float
      return std::nullopt;
  }
}

void BinaryGradient(const op::Binary& binary, Backward& node) {
  for (size_t index = 0; index < 2; ++index) {
    if (!node.Wants(index)) continue;
    if (const auto gradient = OperandGradient(binary.kind, node, index == 0)) {
      node.Give(index, SumTo(*gradient, node.inputs[index].shape()));
    }
  }
}

void SelectGradient(const op::Select& /*select*/, Backward& node) {
  const Value condition = node.inputs[0];
  const Value zero = Scalar(node.dy, 0);
  if (node.Wants(1)) node.Give(1, SumTo(Select(condition, node.dy, zero), node.inputs[1].shape()));
  if (node.Wants(2)) node.Give(2, SumTo(Select(condition, zero, node.dy), node.inputs[2].shape()));
}

void CastGradient(const op::Cast& /*cast*/, Backward& node) {
  node.Give(0, Cast(node.dy, node.inputs[0].dtype()));
}

}  // namespace

void AddElementwiseGradients(GradientRules& rules) {
  rules.Add(UnaryGradient, ClampGradient, BinaryGradient, SelectGradient, CastGradient);
}

}  // namespace snugfit
