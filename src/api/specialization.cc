#include "api/specialization.h"

#include <utility>

#include "passes/batching.h"
#include "runtime/array_io.h"

namespace snugfit {
namespace {

// How many samples the inputs stack on a batch axis that the file fixes at 1; 0 if they do not.
int64_t CountStackedSamples(const Model& model, std::span<const ArrayView> inputs) {
  const int64_t samples = inputs[0].type.shape.empty() ? 0 : inputs[0].type.shape[0];
  for (size_t i = 0; i < inputs.size(); ++i) {
    const auto& [dtype, declared] = model.inputs()[i].type;
    Shape shape = inputs[i].type.shape;
    if (inputs[i].type.dtype != dtype || shape.empty() || std::exchange(shape[0], 1) != samples ||
        !Fits(shape, declared)) {
      return 0;
    }
  }
  return samples;
}

// Empty if the inputs are as the file declares them.
std::string DescribeMisfit(const Model& model, std::span<const ArrayView> inputs, bool any_shape) {
  for (size_t i = 0; i < inputs.size(); ++i) {
    const TensorInfo& info = model.inputs()[i];
    if (inputs[i].type.dtype != info.type.dtype ||
        (!any_shape && !Fits(inputs[i].type.shape, info.type.shape))) {
      return Format("input '{}' is {}, but was given {}", info.name, ToString(info.type),
                    ToString(inputs[i].type));
    }
  }
  return "";
}

// The model for one of the `samples` in the inputs.
ImportedGraph ImportFor(const Model& model, const Specialization::Request& request,
                        int64_t samples) {
  std::vector<Shape> shapes;
  std::map<int, ArrayView> known;
  for (int i = 0; i < std::ssize(request.inputs); ++i) {
    shapes.push_back(request.inputs[i].type.shape);
    if (samples > 1) shapes.back()[0] = 1;
    if (samples == 1 && request.with_data) known.emplace(i, request.inputs[i]);
  }
  return ImportModel(model, shapes, known);
}

// Samples stack on an output's batch axis, or on a new one where it has none.
TensorType Stacked(TensorType type, int64_t samples) {
  if (samples == 1) return type;
  if (type.shape.empty() || type.shape[0] != 1) type.shape.insert(type.shape.begin(), 1);
  type.shape[0] = samples;
  return type;
}

}  // namespace

Specialization::Specialization(const Model& model, const Request& request,
                               const RuntimeOptions& options, ThreadPool& pool)
    : imported_(Import(model, request)),
      workspace_({[this](int64_t micro_batch) { return Build(micro_batch); }, samples_,
                  OutsideBytes() + model.held_bytes()},
                 options, pool),
      outputs_(model.outputs().size()),
      targets_(outputs_.size()),
      own_outputs_(outputs_.size()) {
  for (const ArrayView& input : request.inputs) input_types_.push_back(input.type);
  for (size_t i = 0; i < outputs_.size(); ++i) outputs_[i].type = OutputType(i);
}

// Inputs that may be resized are stacked only where the operators refuse their shapes.
ImportedGraph Specialization::Import(const Model& model, const Request& request) {
  if (DescribeMisfit(model, request.inputs, /*any_shape=*/false).empty()) {
    return ImportFor(model, request, 1);
  }
  const int64_t samples = CountStackedSamples(model, request.inputs);
  try {
    const std::string misfit = DescribeMisfit(model, request.inputs, request.resizes);
    if (!misfit.empty()) Reject("{}", misfit);
    return ImportFor(model, request, 1);
  } catch (const Error& error) {
    if (samples < 1 || error.code() != ErrorCode::kBadInput) throw;
  }
  samples_ = samples;
  return ImportFor(model, request, samples);
}

Graph Specialization::Build(int64_t micro_batch) const {
  return samples_ == 1 ? imported_.graph : AddBatchAxis(imported_.graph, micro_batch);
}

TensorType Specialization::OutputType(size_t index) const {
  return Stacked(imported_.graph.tensors[imported_.graph.outputs[index]].type, samples_);
}

std::vector<TensorType> Specialization::OutputTypes() const {
  std::vector<TensorType> types(outputs_.size());
  std::ranges::transform(outputs_, types.begin(), &ArrayView::type);
  return types;
}

int64_t Specialization::OutsideBytes() const {
  int64_t bytes = BookkeepingBytes(imported_.graph, /*trains=*/false);
  for (size_t i = 0; i < imported_.graph.outputs.size(); ++i) bytes += OutputType(i).bytes();
  return bytes;
}

void Specialization::PlaceOutputs(std::span<const std::span<std::byte>> buffers) {
  for (size_t i = 0; i < outputs_.size(); ++i) {
    const TensorType& type = outputs_[i].type;
    if (!buffers.empty() && std::ssize(buffers[i]) >= type.bytes()) {
      targets_[i] = buffers[i].first(type.bytes());
    } else {
      if (own_outputs_[i].type() != type) own_outputs_[i] = Array::Zeros(type);
      targets_[i] = own_outputs_[i].bytes();
    }
    outputs_[i].bytes = targets_[i];
  }
}

bool Specialization::Run(std::span<const ArrayView> inputs,
                         std::span<const std::span<std::byte>> buffers, bool traced) {
  PlaceOutputs(buffers);
  const auto guards = std::span(imported_.guards).first(traced ? 0 : imported_.guards.size());
  try {
    return RunOnMemory(workspace_.executor(), inputs, targets_, guards);
  } catch (const Error& error) {
    // Down the wrong branch an index may well be out of range.
    if (guards.empty() || error.code() != ErrorCode::kBadInput) throw;
    return false;
  }
}

}  // namespace snugfit
