#include "graph/ops/elementwise.h"

#include <array>

#include "base/fail.h"
#include "graph/ops/checks.h"
#include "graph/ops/movement.h"

namespace snugfit {

std::string op::Unary::Name() const {
  static constexpr std::array kNames = {"neg",  "sqrt",     "log",       "sigmoid",
                                        "tanh", "softplus", "hard-swish"};
  return kNames.at(static_cast<size_t>(kind));
}

Types op::Unary::Infer(const Types& inputs) const {
  RequireInputs(inputs, 1, 1);
  RequireFloat(inputs);
  return inputs;
}

bool op::UnaryGrad::ReadsOutput() const {
  return kind == UnaryKind::kSqrt || kind == UnaryKind::kSigmoid || kind == UnaryKind::kTanh;
}

std::string op::Clamp::Name() const {
  if (low == 0 && high == kInfinity) return "relu";
  return low == 0 && high == 6 ? "relu6" : "clamp";
}

Types op::Clamp::Infer(const Types& inputs) const { return Unary{}.Infer(inputs); }

std::string op::Binary::Name() const {
  static constexpr std::array kNames = {"add", "sub", "mul"};
  return kNames.at(static_cast<size_t>(kind));
}

Types op::Binary::Infer(const Types& inputs) const {
  RequireInputs(inputs, 2, 2);
  RequireFloat(inputs);
  Ensure(inputs[0].rank() == inputs[1].rank(), "operands have one rank");
  return {{inputs[0].dtype, BroadcastShapes(inputs[0].shape, inputs[1].shape)}};
}

Types op::Cast::Infer(const Types& inputs) const {
  RequireInputs(inputs, 1, 1);
  return {{dtype, inputs[0].shape}};
}

Value Unary(UnaryKind kind, Value x) { return x.graph().ApplyOne(op::Unary{kind}, {x}); }

Value Clamp(Value x, float low, float high) {
  if (low == -kInfinity && high == kInfinity) return x;
  return x.graph().ApplyOne(op::Clamp{low, high}, {x});
}

Value Binary(BinaryKind kind, Value a, Value b) {
  const int rank = std::max(a.rank(), b.rank());
  return a.graph().ApplyOne(op::Binary{kind}, {WithRank(a, rank), WithRank(b, rank)});
}

Value Cast(Value x, DType dtype) {
  return x.dtype() == dtype ? x : x.graph().ApplyOne(op::Cast{dtype}, {x});
}

Value Scalar(Value like, double number) {
  return like.graph().AddConstant(Array({}, std::vector{number}).Cast(like.dtype()));
}

}  // namespace snugfit
