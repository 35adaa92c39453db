#include <cmath>

#include "base/arithmetic.h"
#include "formats/layers/arrange.h"
#include "formats/onnx/operators.h"
#include "graph/ops/elementwise.h"
#include "graph/ops/movement.h"

namespace snugfit::onnx {
namespace {

Value TensorAttribute(const Call& call, const Attribute& attribute) {
  if (attribute.tensor == kNone) Reject("its attribute '{}' holds no tensor", attribute.name);
  return call.importer().Load(attribute.tensor);
}

Value Constant(const Call& call) {
  if (const Attribute* value = call.Find("value")) return TensorAttribute(call, *value);
  if (const Attribute* list = call.Find("value_ints")) {
    return call.Constant({std::ssize(list->ints)}, list->ints);
  }
  if (const Attribute* list = call.Find("value_floats")) {
    return call.graph().AddConstant(Array({std::ssize(list->floats)}, list->floats));
  }
  if (call.Find("value_int") != nullptr) return call.Constant(call.Int("value_int"));
  return call.graph().AddConstant(Array({}, std::vector{call.Float("value_float")}));
}

Value ConstantOfShape(const Call& call) {
  const Attribute* value = call.Find("value");
  const Value element = value != nullptr ? Reshape(TensorAttribute(call, *value), {})
                                         : call.graph().AddConstant(Array::Zeros({}));
  return Broadcast(element, call.InputInts(0));
}

Value LowerRange(const Call& call) {
  const double delta = call.InputNumber(2);
  const double start = call.InputNumber(0);
  const double limit = call.InputNumber(1);
  const double count = std::max(std::ceil((limit - start) / delta), 0.0);
  if (delta == 0 || !(count <= Graph::kMaxTensorElements)) {
    Reject("it does not get from {} to {} in steps of {}", start, limit, delta);
  }
  const Value steps = Cast(Iota(call.graph(), static_cast<int64_t>(count)), call.Input(0).dtype());
  return steps * call.Input(2) + call.Input(0);
}

// For each element of the last two axes of `x`: its column minus its row.
Value Diagonals(Value x) {
  const Value columns = Iota(x.graph(), x.dim(-1));
  return columns - IotaAlong(x.graph(), x.dim(-2), 0, 2);
}

Value EyeLike(const Call& call) {
  const Value x = call.Input(0);
  const DType dtype = call.Find("dtype") != nullptr ? ComputedType(call.Int("dtype")) : x.dtype();
  const Value diagonal = call.Constant(call.Int("k", 0));
  return Cast(Equal(Diagonals(x), diagonal), dtype);
}

Value Trilu(const Call& call) {
  const Value x = call.Input(0);
  const Value diagonals = Diagonals(x);
  const Value k = call.HasInput(1) ? Reshape(call.Input(1), {}) : call.Constant(0);
  const Value dropped = call.Flag("upper", true) ? Less(diagonals, k) : Less(k, diagonals);
  return Select(dropped, Scalar(x, 0), x);
}

Value LowerOneHot(const Call& call) {
  const int64_t depth = call.InputInt(1);
  Value indices = Cast(call.Input(0), DType::kInt64);
  if (call.opset() >= 11) {
    const Value from_end = indices + static_cast<double>(depth);
    indices = Select(Less(indices, call.Constant(0)), from_end, indices);
  }
  const Values off_and_on = Split(Reshape(call.Input(2), {2}), 0, {1, 1});
  return OneHot(indices, depth, call.Int("axis", -1), off_and_on[1], off_and_on[0]);
}

constexpr OperatorRule kGeneratorRules[] = {
    {"Constant", Constant, kNoGradient}, {"ConstantOfShape", ConstantOfShape, kNoGradient},
    {"EyeLike", EyeLike, kNoGradient},   {"OneHot", LowerOneHot, kNoGradient},
    {"Range", LowerRange, kNoGradient},  {"Trilu", Trilu},
};

}  // namespace

OperatorRules GeneratorRules() { return kGeneratorRules; }

}  // namespace snugfit::onnx
