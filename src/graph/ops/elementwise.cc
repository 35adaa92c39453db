#include "graph/ops/elementwise.h"

#include <array>

#include "graph/ops/checks.h"
#include "graph/ops/movement.h"

namespace snugfit {

namespace {

Domain DomainOf(UnaryKind kind) {
  if (kind <= UnaryKind::kSign) return Domain::kNumbers;
  return kind == UnaryKind::kNot ? Domain::kIntegers : Domain::kFloats;
}

Domain DomainOf(BinaryKind kind) {
  if (kind <= BinaryKind::kPRelu) return Domain::kNumbers;
  if (kind == BinaryKind::kAtan2) return Domain::kFloats;
  if (IsComparison(kind)) return Domain::kNumbersAndBool;
  return kind <= BinaryKind::kXor ? Domain::kBits : Domain::kIntegers;
}

}  // namespace

std::string op::Unary::Name() const {
  static constexpr std::array kNames = {
      "neg",        "abs",     "sign",     "floor",      "ceil", "round", "sqrt",      "rsqrt",
      "reciprocal", "exp",     "expm1",    "log",        "sin",  "cos",   "tan",       "asin",
      "acos",       "atan",    "sinh",     "cosh",       "tanh", "asinh", "acosh",     "atanh",
      "erf",        "sigmoid", "softplus", "hard-swish", "silu", "gelu",  "tanh-gelu", "not"};
  static_assert(kNames.size() == static_cast<size_t>(UnaryKind::kNot) + 1);
  return kNames.at(static_cast<size_t>(kind));
}

Types op::Unary::Infer(const Types& inputs) const {
  RequireInputs(inputs, 1, 1);
  RequireDomain(inputs, DomainOf(kind));
  return inputs;
}

bool op::UnaryGrad::ReadsOutput() const {
  return kind == UnaryKind::kSigmoid || kind == UnaryKind::kTanh;
}

Types op::UnaryGrad::Infer(const Types& inputs) const {
  RequireFloat(inputs);
  return {inputs[0]};
}

std::string op::Clamp::Name() const {
  if (low == 0 && high == kInfinity) return "relu";
  return low == 0 && high == 6 ? "relu6" : "clamp";
}

Types op::Clamp::Infer(const Types& inputs) const {
  RequireInputs(inputs, 1, 1);
  RequireFloat(inputs);
  return inputs;
}

std::string op::Binary::Name() const {
  static constexpr std::array kNames = {
      "add",  "sub",        "mul", "div",   "floor-div", "floor-mod",  "trunc-mod",
      "pow",  "min",        "max", "prelu", "atan2",     "equal",      "not-equal",
      "less", "less-equal", "and", "or",    "xor",       "shift-left", "shift-right"};
  static_assert(kNames.size() == static_cast<size_t>(BinaryKind::kShiftRight) + 1);
  return kNames.at(static_cast<size_t>(kind));
}

Types op::Binary::Infer(const Types& inputs) const {
  RequireInputs(inputs, 2, 2);
  RequireDomain(inputs, DomainOf(kind));
  RequireOneRank(inputs);
  return {{IsComparison(kind) ? DType::kBool : inputs[0].dtype,
           BroadcastShapes(inputs[0].shape, inputs[1].shape)}};
}

Types op::Select::Infer(const Types& inputs) const {
  RequireInputs(inputs, 3, 3);
  RequireOneRank(inputs);
  RequireType(inputs[0], {DType::kBool, inputs[0].shape}, "the condition");
  RequireType(inputs[2], {inputs[1].dtype, inputs[2].shape}, "the second choice");
  return {{inputs[1].dtype,
           BroadcastShapes(inputs[0].shape, BroadcastShapes(inputs[1].shape, inputs[2].shape))}};
}

Types op::Cast::Infer(const Types& inputs) const {
  RequireInputs(inputs, 1, 1);
  return {{dtype, inputs[0].shape}};
}

Value Unary(UnaryKind kind, Value x) {
  if (kind == UnaryKind::kNot && x.dtype() == DType::kBool) return Equal(x, Scalar(x, 0));
  return x.graph().ApplyOne(op::Unary{kind}, {x});
}

Value Clamp(Value x, float low, float high) {
  if (low == -kInfinity && high == kInfinity) return x;
  if (x.dtype() == DType::kFloat32) return x.graph().ApplyOne(op::Clamp{low, high}, {x});
  return Binary(BinaryKind::kMin, Binary(BinaryKind::kMax, x, Scalar(x, low)), Scalar(x, high));
}

Value Binary(BinaryKind kind, Value a, Value b) {
  if (const auto* pad = b.ProducedBy<op::Pad>(); pad != nullptr && pad->fill == 0 &&
                                                 kind == BinaryKind::kAdd && a.type() == b.type() &&
                                                 a.dtype() == DType::kFloat32) {
    return a.graph().ApplyOne(op::AddToRegion{pad->region}, {a, b.operand(0)});
  }
  const int rank = std::max(a.rank(), b.rank());
  return a.graph().ApplyOne(op::Binary{kind}, {WithRank(a, rank), WithRank(b, rank)});
}

Value Select(Value condition, Value a, Value b) {
  const int rank = std::max({condition.rank(), a.rank(), b.rank()});
  return a.graph().ApplyOne(op::Select{},
                            {WithRank(condition, rank), WithRank(a, rank), WithRank(b, rank)});
}

Value Cast(Value x, DType dtype) {
  return x.dtype() == dtype ? x : x.graph().ApplyOne(op::Cast{dtype}, {x});
}

Value Scalar(Value like, double number) {
  return like.graph().AddConstant(Array({}, std::vector{number}).Cast(like.dtype()));
}

Value Full(Value like, const Shape& shape, double number) {
  return Broadcast(Scalar(like, number), shape);
}

Value IsNan(Value x) { return Binary(BinaryKind::kNotEqual, x, x); }

Value LeakyRelu(Value x, double slope) { return Binary(BinaryKind::kPRelu, x, Scalar(x, slope)); }

Value Elu(Value x, double alpha) {
  // The exponential never sees the positive side, where it would overflow and spoil the gradient.
  return Clamp(x, 0) + Unary(UnaryKind::kExpm1, Clamp(x, -kInfinity, 0)) * alpha;
}

Value HardSigmoid(Value x, double slope, double offset) { return Clamp(x * slope + offset, 0, 1); }

}  // namespace snugfit
