#include "graph/ops/elementwise.h"
#include "base/fail.h"
#include "formats/layers/arrange.h"
#include "formats/tflite/operators.h"
#include "graph/ops/movement.h"
#include "graph/ops/reduce.h"
#include "graph/ops/softmax.h"

namespace snugfit::tflite {
namespace {

template <UnaryKind kKind>
Value Map(const Operation& op) {
  return Unary(kKind, op.Input(0));
}

template <BinaryKind kKind>
Value Combine(const Operation& op) {
  return Binary(kKind, op.Input(0), op.Input(1));
}

template <BinaryKind kKind>
Value CombineSwapped(const Operation& op) {
  return Binary(kKind, op.Input(1), op.Input(0));
}

// Bools count as 0 and 1.
template <BinaryKind kKind, class Options>
Value Arithmetic(const Operation& op) {
  const auto number = [](Value x) {
    return x.dtype() == DType::kBool ? Cast(x, DType::kInt32) : x;
  };
  const Value a = op.Input(0);
  const Value result = Binary(kKind, number(a), number(op.Input(1)));
  return Cast(Activate(result, op.Options<Options>().activation()), a.dtype());
}

template <fb::Activation kActivation>
Value Activated(const Operation& op) {
  return Activate(op.Input(0), kActivation);
}

Value AddAll(const Operation& op) {
  Value sum = op.Input(0);
  for (const Value term : op.Inputs(1)) sum = sum + term;
  return sum;
}

// How many of the boundaries are not above each element.
Value Bucketize(const Operation& op) {
  const auto* given = op.Options<fb::BucketizeOptions>().boundaries();
  if (given == nullptr) Reject("it has no boundaries");
  const Array boundaries({given->size()}, std::vector<float>(given->begin(), given->end()));
  const Value x = Cast(Unsqueeze(op.Input(0), {-1}), DType::kFloat64);
  const Value above = Less(x, op.graph().AddConstant(boundaries.Cast(DType::kFloat64)));
  return given->size() - Reduce(ReduceKind::kSum, Cast(above, DType::kInt32), {-1}, false);
}

// It takes no notice of a scale.
Value Convert(const Operation& op) {
  return Cast(IsComplex(op.InputTensor(0)) ? op.Input(0) : op.StoredInput(0), op.OutputDType());
}

// For QUANTIZE too, whose result is rounded like any other.
Value AsFloats(const Operation& op) {
  const Value x = op.Input(0);
  if (!IsFloat(x.dtype())) Reject("its input is {}, but has no scale", ToString(x.type()));
  return Cast(x, DType::kFloat32);
}

// A sparse constant is made dense by whatever reads it.
Value Densify(const Operation& op) { return op.Input(0); }

Value EluOf(const Operation& op) { return Elu(op.Input(0)); }

Value Gelu(const Operation& op) {
  const bool approximate = op.Options<fb::GeluOptions>().approximate();
  return Unary(approximate ? UnaryKind::kGeluTanh : UnaryKind::kGelu, op.Input(0));
}

Value Leaky(const Operation& op) {
  return LeakyRelu(op.Input(0), op.Options<fb::LeakyReluOptions>().alpha());
}

Value LogOfSoftmax(const Operation& op) { return LogSoftmax(op.Input(0)); }

Value Relu0To1(const Operation& op) { return Clamp(op.Input(0), 0, 1); }

Value ScaledSoftmax(const Operation& op) {
  return Softmax(op.Input(0) * op.Options<fb::SoftmaxOptions>().beta());
}

// A vector of conditions picks along the first axis.
Value SelectRows(const Operation& op) {
  const Value condition = op.Input(0);
  const Value a = op.Input(1);
  Shape shape = condition.shape();
  if (condition.rank() == 1 && a.rank() > 1) shape.resize(a.rank(), 1);
  return Select(Reshape(condition, shape), a, op.Input(2));
}

Value SelectElements(const Operation& op) { return Select(op.Input(0), op.Input(1), op.Input(2)); }

Value Square(const Operation& op) { return op.Input(0) * op.Input(0); }

Value SquaredDifference(const Operation& op) {
  const Value difference = Combine<BinaryKind::kSub>(op);
  return difference * difference;
}

using enum fb::Builtin;
using enum BinaryKind;
using enum UnaryKind;

constexpr OperatorRule kElementwiseRules[] = {
    {ABS, Map<kAbs>},
    {ADD, Arithmetic<kAdd, fb::AddOptions>},
    {ADD_N, AddAll},
    {ATAN2, Combine<kAtan2>},
    {BITWISE_XOR, Combine<kXor>, kNoGradient},
    {BUCKETIZE, Bucketize, kNoGradient},
    {CAST, Convert},
    {CEIL, Map<kCeil>, kNoGradient},
    {COS, Map<kCos>},
    {DENSIFY, Densify},
    {DEQUANTIZE, AsFloats},
    {DIV, Arithmetic<kDiv, fb::DivOptions>},
    {ELU, EluOf},
    {EQUAL, Combine<kEqual>, kNoGradient},
    {EXP, Map<kExp>},
    {FLOOR, Map<kFloor>, kNoGradient},
    {FLOOR_DIV, Combine<kFloorDiv>, kNoGradient},
    {FLOOR_MOD, Combine<kFloorMod>},
    {GELU, Gelu},
    {GREATER, CombineSwapped<kLess>, kNoGradient},
    {GREATER_EQUAL, CombineSwapped<kLessEqual>, kNoGradient},
    {HARD_SWISH, Map<kHardSwish>},
    {LEAKY_RELU, Leaky},
    {LESS, Combine<kLess>, kNoGradient},
    {LESS_EQUAL, Combine<kLessEqual>, kNoGradient},
    {LOG, Map<kLog>},
    {LOGICAL_AND, Combine<kAnd>, kNoGradient},
    {LOGICAL_NOT, Map<kNot>, kNoGradient},
    {LOGICAL_OR, Combine<kOr>, kNoGradient},
    {LOGISTIC, Map<kSigmoid>},
    {LOG_SOFTMAX, LogOfSoftmax},
    {MAXIMUM, Combine<kMax>},
    {MINIMUM, Combine<kMin>},
    {MUL, Arithmetic<kMul, fb::MulOptions>},
    {NEG, Map<kNeg>},
    {NOT_EQUAL, Combine<kNotEqual>, kNoGradient},
    {POW, Combine<kPow>},
    {PRELU, Combine<kPRelu>},
    {QUANTIZE, AsFloats},
    {RELU, Activated<fb::Activation::RELU>},
    {RELU6, Activated<fb::Activation::RELU6>},
    {RELU_0_TO_1, Relu0To1},
    {RELU_N1_TO_1, Activated<fb::Activation::RELU_N1_TO_1>},
    {RIGHT_SHIFT, Combine<kShiftRight>, kNoGradient},
    {ROUND, Map<kRound>, kNoGradient},
    {RSQRT, Map<kRsqrt>},
    {SELECT, SelectRows},
    {SELECT_V2, SelectElements},
    {SIGN, Map<kSign>, kNoGradient},
    {SIN, Map<kSin>},
    {SOFTMAX, ScaledSoftmax},
    {SQRT, Map<kSqrt>},
    {SQUARE, Square},
    {SQUARED_DIFFERENCE, SquaredDifference},
    {SUB, Arithmetic<kSub, fb::SubOptions>},
    {TANH, Map<kTanh>},
    {CUSTOM, Combine<kAdd>, kHasGradient, "AddV2"},
    {CUSTOM, Map<kErf>, kHasGradient, "Erf"},
    {CUSTOM, Map<kErf>, kHasGradient, "FlexErf"},
};

}  // namespace

OperatorRules ElementwiseRules() { return kElementwiseRules; }

}  // namespace snugfit::tflite
