#include "formats/tflite/operation.h"

#include "base/fail.h"
#include "formats/layers/arrange.h"
#include "graph/ops/elementwise.h"
#include "graph/ops/movement.h"

namespace snugfit::tflite {

int Operation::InputIndex(int slot) const {
  if (!Has(slot)) Reject("its input {} is missing", slot);
  return table_.inputs()->Get(slot);
}

Operation Operation::On(ComplexPart part) const {
  Operation copy = *this;
  copy.part_ = part;
  return copy;
}

Value Operation::Input(int slot) const {
  const Value value = frame_.Get(InputIndex(slot));
  return IsComplex(InputTensor(slot)) ? Take(value, 0, static_cast<int>(part_)) : value;
}

Value Operation::ScalarInput(int slot) const { return Reshape(Input(slot), {}); }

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
  const Array saturated = Evaluated(slot).Cast(DType::kFloat64).Cast(DType::kInt32);
  return saturated.ToVector<int64_t>();
}

Shape Operation::Integers(int slot, int64_t count) const {
  Shape integers = Integers(slot);
  if (std::ssize(integers) != count) {
    Reject("its input {} holds {} numbers, but must hold {}", slot, integers.size(), count);
  }
  return integers;
}

double Operation::Number(int slot) const {
  const TensorType type = Input(slot).type();
  if (type.elements() != 1)
    Reject("its input {} is {}, but must be one number", slot, ToString(type));
  return Evaluated(slot).ToVector<double>()[0];
}

const fb::Tensor& Operation::InputTensor(int slot) const {
  return *frame_.subgraph().tensors[InputIndex(slot)];
}

const fb::Tensor& Operation::OutputTensor(int slot) const {
  if (slot >= output_count()) Reject("its output {} is missing", slot);
  return *frame_.subgraph().tensors[table_.outputs()->Get(slot)];
}

DType Operation::OutputDType(int slot) const { return CarrierOf(OutputTensor(slot)); }

SharedBytes Operation::CustomOptionBytes() const {
  if (table_.large_custom_options_offset() > 1) {
    return SliceBytes(importer().model().file(),
                      static_cast<int64_t>(table_.large_custom_options_offset()),
                      static_cast<int64_t>(table_.large_custom_options_size()));
  }
  const auto* bytes = table_.custom_options();
  return bytes == nullptr ? OwnBytes({})
                          : BorrowBytes(std::as_bytes(std::span(bytes->data(), bytes->size())));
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
