#include "formats/tflite/operation.h"

#include "base/fail.h"
#include "formats/layers/arrange.h"
#include "formats/tflite/quantized.h"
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
  const int index = InputIndex(slot);
  if (IsComplex(InputTensor(slot))) return Take(StoredInput(slot), 0, static_cast<int>(part_));
  if (!reals_.contains(index)) reals_.emplace(index, RealInput(slot));
  return reals_.at(index);
}

Value Operation::RealInput(int slot) const {
  const fb::Tensor& tensor = InputTensor(slot);
  Value stored = StoredInput(slot);
  const fb::Tensor* output =
      output_count() > 0 ? frame_.subgraph().tensors[table_.outputs()->Get(0)] : nullptr;
  const bool passes_integers = output != nullptr && output->type() == tensor.type() &&
                               QuantizationOf(*output).empty() && slot == 0;
  if (passes_integers) return stored;
  const bool hybrid = slot > 0 && output != nullptr && output->type() == fb::TensorType::FLOAT32 &&
                      InputTensor(0).type() != fb::TensorType::UINT8;
  // The first hybrid models declared their int8 weights as uint8.
  if (hybrid && tensor.type() == fb::TensorType::UINT8 &&
      QuantizationOf(tensor).zero_points == std::vector{0}) {
    stored = Cast(stored, DType::kInt8);
  }
  const Value reals = frame_.ToReals(InputIndex(slot), stored);
  const auto* dequantize = reals != stored ? reals.ProducedBy<op::Dequantize>() : nullptr;
  if (!hybrid || dequantize == nullptr) return reals;
  op::Dequantize marked = *dequantize;
  marked.hybrid = true;
  return graph().ApplyOne(marked, {stored});
}

Value Operation::BiasInput(int slot, int input_slot, int weights_slot) const {
  const Value stored = StoredInput(slot);
  const Quantization input = QuantizationOf(InputTensor(input_slot));
  Quantization steps = QuantizationOf(InputTensor(weights_slot));
  if (IsFloat(stored.dtype()) || !input.per_tensor() || steps.empty()) return Input(slot);
  for (float& scale : steps.scales) scale *= input.scales[0];
  std::ranges::fill(steps.zero_points, 0);
  steps.axis = -1;
  return Dequantize(stored, std::move(steps),
                    importer().OriginOf(frame_.subgraph(), InputIndex(slot)));
}

void Operation::Overwrite(int slot, Value value) const {
  frame_.Set(InputIndex(slot), value);
  reals_.erase(InputIndex(slot));
}

Value Operation::AsHeldIn(int slot, Value value) const {
  return frame_.ToReals(InputIndex(slot), frame_.ToStored(InputIndex(slot), value));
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
  const TensorType type = StoredInput(slot).type();
  if (IsFloat(type.dtype) || type.elements() > kLimit) {
    Reject("its input {} is {}, but must hold up to {} integers", slot, ToString(type), kLimit);
  }
  const Array integers = importer().Evaluated(StoredInput(slot));
  return integers.Cast(DType::kFloat64).Cast(DType::kInt32).ToVector<int64_t>();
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
