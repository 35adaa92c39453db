#include "api/trained_tensors.h"

#include <array>

#include "backends/cpu/kernels/update.h"
#include "base/convert.h"
#include "graph/ops/update.h"

namespace snugfit {
namespace {

// By the weights that they belong to, which are the first input of the update that changes them.
std::map<TensorId, std::vector<TensorId>> FindStates(const Plan& plan) {
  const auto buffer_of = [&](const Operand& input) { return plan.schedule.buffers[input.buffer]; };
  std::map<TensorId, std::vector<TensorId>> states;
  for (const Step& step : plan.schedule.steps) {
    for (const int port : step.task->mutated) {
      const Buffer buffer = buffer_of(step.inputs[port]);
      if (buffer.kind != TensorKind::kState) continue;
      states[buffer_of(step.inputs[op::Update::kWeights]).tensor].push_back(buffer.tensor);
    }
  }
  return states;
}

bool IsFiniteAsFloat(const ArrayView& values) {
  std::array<float, 1024> floats;
  const int64_t elements = values.type.elements();
  for (int64_t first = 0; first < elements; first += std::ssize(floats)) {
    const int64_t some = std::min(std::ssize(floats), elements - first);
    ConvertElements(values.type.dtype, &values.bytes[first * SizeOf(values.type.dtype)],
                    DType::kFloat32, floats.data(), some);
    if (!cpu::AllFinite(floats.data(), some)) return false;
  }
  return true;
}

}  // namespace

TrainedTensors::TrainedTensors(const Plan& plan, Executor& executor,
                               const std::vector<TensorId>& trainables)
    : plan_(plan), executor_(executor) {
  std::map<TensorId, std::vector<TensorId>> states = FindStates(plan);
  for (const TensorId weights : trainables) {
    if (!plan.places[weights]) continue;  // no step uses them
    sources_.push_back({weights, weights, TrainedPart::kWeights});
    int moment = 0;
    for (const TensorId id : states[weights]) {
      sources_.push_back(plan.tensors[id].role == Role::kGradient
                             ? Source{id, weights, TrainedPart::kGradient}
                             : Source{id, weights, TrainedPart::kMoment, ++moment});
    }
  }
}

std::vector<CheckpointTensor> TrainedTensors::All() const {
  std::vector<CheckpointTensor> tensors;
  for (const Source& source : sources_) {
    if (source.part == TrainedPart::kGradient) continue;
    tensors.push_back(
        Describe(source, source.moment > 0 ? Format("moment{}", source.moment) : "weights"));
  }
  return tensors;
}

std::vector<CheckpointTensor> TrainedTensors::Weights(const std::string& prefix) const {
  std::vector<CheckpointTensor> tensors;
  for (const Source& source : sources_) {
    if (source.part == TrainedPart::kWeights) tensors.push_back(Describe(source, prefix));
  }
  return tensors;
}

void TrainedTensors::LoadAll(std::span<const CheckpointTensor> tensors) {
  auto tensor = tensors.begin();
  for (const Source& source : sources_) {
    if (source.part != TrainedPart::kGradient) Load(source, (tensor++)->floats);
  }
}

void TrainedTensors::LoadWeights(std::span<const CheckpointTensor> tensors) {
  auto tensor = tensors.begin();
  for (const Source& source : sources_) {
    if (source.part == TrainedPart::kWeights) Load(source, (tensor++)->floats);
  }
}

std::map<TensorId, SharedBytes> TrainedTensors::ById() const {
  std::map<TensorId, SharedBytes> floats;
  for (const Source& source : sources_) floats[source.id] = Describe(source, "").floats;
  return floats;
}

void TrainedTensors::LoadById(const std::map<TensorId, SharedBytes>& floats) {
  for (const Source& source : sources_) {
    if (floats.contains(source.id)) Load(source, floats.at(source.id));
  }
}

Array TrainedTensors::Read(TensorId weights, TrainedPart part) const {
  Array array = Array::Zeros(FormOf(Find(weights, part)).parameter->stored);
  Read(weights, part, array.bytes());
  return array;
}

void TrainedTensors::Read(TensorId weights, TrainedPart part, std::span<std::byte> target) const {
  Describe(Find(weights, part), "").floats->Read(0, target);
}

void TrainedTensors::Write(TensorId weights, TrainedPart part, const ArrayView& values) {
  const Source& source = Find(weights, part);
  const Parameter& parameter = *plan_.tensors[weights].parameter;
  if (values.type.shape != parameter.stored.shape) {
    Reject("'{}' is {}, but the values for it are {}", parameter.name,
           ToString(parameter.stored.shape), ToString(values.type.shape));
  }
  if (!IsFiniteAsFloat(values)) Reject("a value for '{}' is not finite", parameter.name);
  Load(source, BorrowBytes(values.bytes), values.type.dtype);
}

const TrainedTensors::Source& TrainedTensors::Find(TensorId weights, TrainedPart part) const {
  const auto found = std::ranges::find_if(sources_, [&](const Source& source) {
    return source.weights == weights && source.part == part;
  });
  if (found == sources_.end()) {
    Reject("'{}' does not affect the loss", plan_.tensors[weights].parameter->name);
  }
  return *found;
}

Tensor TrainedTensors::FormOf(const Source& source) const {
  Tensor form = plan_.tensors[source.weights];
  form.parameter->stored.dtype = DType::kFloat32;
  return form;
}

CheckpointTensor TrainedTensors::Describe(const Source& source, const std::string& prefix) const {
  const Tensor form = FormOf(source);
  return {prefix + "/" + form.parameter->name, form.parameter->stored.shape,
          executor_.StoredAs(source.id, form)};
}

void TrainedTensors::Load(const Source& source, SharedBytes bytes, DType dtype) {
  Tensor form = FormOf(source);
  form.parameter->stored.dtype = dtype;
  form.parameter->bytes = std::move(bytes);
  executor_.LoadAs(source.id, form);
}

}  // namespace snugfit
