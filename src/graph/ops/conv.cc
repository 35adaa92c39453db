#include "graph/ops/conv.h"

#include "base/arithmetic.h"
#include "graph/ops/checks.h"
#include "graph/ops/movement.h"

namespace snugfit {
namespace {

Shape WeightShape(const op::Conv& conv, int64_t inputs, int64_t outputs) {
  if (conv.groups < 1 || inputs % conv.groups != 0 || outputs % conv.groups != 0) {
    Reject("{} groups do not divide {} input and {} output channels", conv.groups, inputs, outputs);
  }
  if (inputs == 0 || outputs == 0) Reject("it has no channels");
  if (conv.dense) return {outputs, inputs};
  return {outputs, conv.window[0].size, conv.window[1].size, inputs / conv.groups};
}

Value Apply(const op::Conv& conv, Value x, Value weights, std::optional<Value> bias) {
  Values inputs = {x, weights};
  if (bias) inputs.push_back(*bias);
  return x.graph().ApplyOne(conv, inputs);
}

// [..., C] to [..., C * times], each channel repeated in place.
Value RepeatChannels(Value x, int64_t times) {
  Shape shape = x.shape();
  const int64_t elements = ElementCount(shape);
  shape.back() = CheckedMul(shape.back(), times);
  return Reshape(Broadcast(Reshape(x, {elements, 1}), {elements, times}), shape);
}

}  // namespace

std::string op::Conv::Name() const {
  return dense ? "dense" : groups > 1 ? "grouped conv" : "conv";
}

Types op::Conv::Infer(const Types& inputs) const {
  RequireInputs(inputs, 2, 3);
  RequireFloat(inputs);
  RequireRankAtLeast(inputs[0], 1);
  RequireRankAtLeast(inputs[1], 1);
  Shape shape = dense ? inputs[0].shape : SlideWindow(window, inputs[0]);
  const int64_t outputs = inputs[1].shape[0];
  RequireType(inputs[1], {DType::kFloat32, WeightShape(*this, shape.back(), outputs)},
              "for an input of " + ToString(inputs[0].shape) + ", the weight tensor");
  if (inputs.size() == 3) RequireType(inputs[2], {DType::kFloat32, {outputs}}, "the bias");
  shape.back() = outputs;
  return {{DType::kFloat32, shape}};
}

Types op::ConvInputGrad::Infer(const Types& inputs) const {
  RequireInputs(inputs, 2, 2);
  RequireRankAtLeast(inputs[0], conv.dense ? 1 : 3);
  RequireRankAtLeast(inputs[1], 2);
  TensorType x = inputs[0];
  if (!conv.dense) std::ranges::copy(input_size, x.shape.end() - 3);
  x.shape.back() = CheckedMul(inputs[1].shape.back(), conv.groups);
  RequireType(inputs[0], conv.Infer({x, inputs[1]})[0], "its input");
  return {x};
}

Types op::ConvWeightGrad::Infer(const Types& inputs) const {
  const int64_t outputs = inputs[1].shape.back();
  Types types = {{DType::kFloat32, WeightShape(conv, inputs[0].shape.back(), outputs)}};
  if (with_bias) types.push_back({DType::kFloat32, {outputs}});
  return types;
}

Value Conv(Value x, Value weights, std::optional<Value> bias, Window window, int64_t groups) {
  window[0].size = weights.dim(1);
  window[1].size = weights.dim(2);
  // With a depth multiplier, repeating the input leaves a plain depthwise convolution.
  const int64_t outputs = weights.dim(0);
  if (groups > 1 && groups == x.dim(-1) && outputs > groups && outputs % groups == 0) {
    x = RepeatChannels(x, outputs / groups);
    groups = outputs;
  }
  return Apply({window, groups}, x, weights, bias);
}

Value Dense(Value x, Value weights, std::optional<Value> bias) {
  return Apply({.dense = true}, x, weights, bias);
}

}  // namespace snugfit
