#include "formats/onnx/call.h"

#include "base/fail.h"
#include "graph/ops/checks.h"

namespace snugfit::onnx {
namespace {

template <class T>
T Single(const Attribute* attribute, std::vector<T> Attribute::* values, std::string_view name,
         const std::optional<T>& otherwise) {
  if (attribute == nullptr) {
    if (!otherwise) Reject("it lacks the attribute '{}'", name);
    return *otherwise;
  }
  // Writers that follow proto3 leave out a value of zero.
  return (attribute->*values).empty() ? T{} : (attribute->*values)[0];
}

}  // namespace

bool Call::Wants(int slot) const {
  return slot < output_count() && importer_.model().IsRead(node_.outputs[slot]);
}

const Operand& Call::AnyInput(int slot) const {
  if (!HasInput(slot)) Reject("it lacks input {}", slot);
  return *inputs_[slot];
}

const Sequence& Call::SequenceInput(int slot) const {
  const auto* sequence = std::get_if<Sequence>(&AnyInput(slot));
  if (sequence == nullptr) Reject("input {} is a tensor, but must be a sequence", slot);
  return *sequence;
}

std::optional<Value> Call::OptionalInput(int slot) const {
  return HasInput(slot) ? std::optional(Input(slot)) : std::nullopt;
}

Values Call::Inputs() const {
  Values inputs = {Input(0)};
  for (int slot = 1; slot < input_count(); ++slot) inputs.push_back(Input(slot));
  return inputs;
}

int64_t Call::InputInt(int slot, std::optional<int64_t> otherwise) const {
  return otherwise && !HasInput(slot) ? *otherwise : SingleElement(slot).ToVector<int64_t>()[0];
}

double Call::InputNumber(int slot, std::optional<double> otherwise) const {
  return otherwise && !HasInput(slot) ? *otherwise : SingleElement(slot).ToVector<double>()[0];
}

std::optional<double> Call::ConstantScalar(int slot) const {
  const Tensor& tensor = graph().tensors[Input(slot).id()];
  if (!tensor.parameter || tensor.type.elements() != 1) return std::nullopt;
  return InputNumber(slot);
}

int64_t Call::Int(std::string_view name, std::optional<int64_t> otherwise) const {
  return Single(Find(name), &Attribute::ints, name, otherwise);
}

float Call::Float(std::string_view name, std::optional<float> otherwise) const {
  return Single(Find(name), &Attribute::floats, name, otherwise);
}

bool Call::Flag(std::string_view name, bool otherwise) const { return Int(name, otherwise) != 0; }

std::string Call::Text(std::string_view name, const std::optional<std::string>& otherwise) const {
  return Single(Find(name), &Attribute::texts, name, otherwise);
}

Shape Call::Ints(std::string_view name, Shape otherwise) const {
  const Attribute* attribute = Find(name);
  if (attribute == nullptr || attribute->ints.empty()) return otherwise;
  return attribute->ints;
}

int Call::Subgraph(std::string_view name) const {
  const Attribute* attribute = Find(name);
  if (attribute == nullptr || attribute->graph == kNone) Reject("it lacks the graph '{}'", name);
  return attribute->graph;
}

int Call::Axis(int rank, std::optional<int64_t> otherwise) const {
  return NormalizeAxis(Int("axis", otherwise), rank);
}

Shape Call::IntsOrInput(std::string_view name, int slot) const {
  return HasInput(slot) ? InputInts(slot) : Ints(name);
}

Value Call::Constant(const Shape& shape, const std::vector<int64_t>& values) const {
  return graph().AddConstant(Array(shape, values));
}

Array Call::SingleElement(int slot) const {
  if (Input(slot).type().elements() != 1) {
    Reject("input {} is {}, but must have one element", slot, ToString(Input(slot).type()));
  }
  return Evaluated(slot);
}

void Call::RejectChoice(std::string_view name, const std::string& given) {
  Reject("{} '{}' is not supported", name, given);
}

}  // namespace snugfit::onnx
