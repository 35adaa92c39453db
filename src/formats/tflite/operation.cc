#include "formats/tflite/operation.h"

#include "base/fail.h"
#include "graph/ops/elementwise.h"

namespace snugfit::tflite {

int Operation::InputIndex(int slot) const {
  if (!Has(slot)) Reject("its input {} is missing", slot);
  return table_.inputs()->Get(slot);
}

Value Operation::Input(int slot) const { return frame_.Get(InputIndex(slot)); }

std::optional<Value> Operation::OptionalInput(int slot) const {
  return Has(slot) ? std::optional(Input(slot)) : std::nullopt;
}

Values Operation::Inputs(int first_slot) const {
  Values inputs;
  for (int slot = first_slot; slot < input_count(); ++slot) inputs.push_back(Input(slot));
  return inputs;
}

Shape Operation::Integers(int slot) const {
  constexpr int64_t kLimit = 65536;
  const TensorType type = Input(slot).type();
  if (IsFloat(type.dtype) || type.elements() > kLimit) {
    Reject("its input {} is {}, but must hold up to {} integers", slot, ToString(type), kLimit);
  }
  return Evaluated(slot).ToVector<int64_t>();
}

int64_t Operation::Integer(int slot) const {
  const Shape integers = Integers(slot);
  if (integers.size() != 1)
    Reject("its input {} must hold 1 number, not {}", slot, integers.size());
  return integers[0];
}

const fb::Tensor& Operation::InputTensor(int slot) const {
  return *frame_.subgraph().tensors[InputIndex(slot)];
}

const fb::Tensor& Operation::OutputTensor(int slot) const {
  if (slot >= output_count()) Reject("its output {} is missing", slot);
  return *frame_.subgraph().tensors[table_.outputs()->Get(slot)];
}

DType Operation::OutputDType(int slot) const {
  const std::optional<DType> dtype = DTypeOf(OutputTensor(slot));
  if (!dtype) Reject("its output {} has a type that is not supported", slot);
  return *dtype;
}

Value Activate(Value x, fb::Activation activation) {
  // clang-format off
  switch (activation) {
    case fb::Activation::NONE: return x;
    case fb::Activation::RELU: return Clamp(x, 0);
    case fb::Activation::RELU_N1_TO_1: return Clamp(x, -1, 1);
    case fb::Activation::RELU6: return Clamp(x, 0, 6);
    case fb::Activation::TANH: return Unary(UnaryKind::kTanh, x);
    default: Reject("fused activation {} is not supported", static_cast<int>(activation));
  }
  // clang-format on
}

}  // namespace snugfit::tflite
