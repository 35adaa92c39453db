#include "graph/ops/elementwise.h"

#include "formats/tflite/operators.h"
#include "graph/ops/softmax.h"

namespace snugfit::tflite {
namespace {

template <UnaryKind kKind>
Value Map(const Operation& op) {
  return Unary(kKind, op.Input(0));
}

template <fb::Activation kActivation>
Value Activation(const Operation& op) {
  return Activate(op.Input(0), kActivation);
}

template <BinaryKind kKind, class Options>
Value Arithmetic(const Operation& op) {
  return Activate(Binary(kKind, op.Input(0), op.Input(1)), op.Options<Options>().activation());
}

Value Convert(const Operation& op) { return Cast(op.Input(0), op.OutputDType()); }

Value ScaledSoftmax(const Operation& op) {
  return Softmax(op.Input(0) * op.Options<fb::SoftmaxOptions>().beta());
}

using enum fb::Builtin;

constexpr OperatorRule kRules[] = {
    {ADD, Arithmetic<BinaryKind::kAdd, fb::AddOptions>},
    {CAST, Convert},
    {DEQUANTIZE, Convert},
    {HARD_SWISH, Map<UnaryKind::kHardSwish>},
    {LOGISTIC, Map<UnaryKind::kSigmoid>},
    {MUL, Arithmetic<BinaryKind::kMul, fb::MulOptions>},
    {RELU, Activation<fb::Activation::RELU>},
    {RELU6, Activation<fb::Activation::RELU6>},
    {RELU_N1_TO_1, Activation<fb::Activation::RELU_N1_TO_1>},
    {SOFTMAX, ScaledSoftmax},
    {SUB, Arithmetic<BinaryKind::kSub, fb::SubOptions>},
    {TANH, Map<UnaryKind::kTanh>},
};

}  // namespace

OperatorRules ElementwiseRules() { return kRules; }

}  // namespace snugfit::tflite
