#include "capi/inference.h"

#include "capi/status.h"

namespace snugfit::capi {
namespace {

bool IsOpen(const TensorType& type) {
  return std::ranges::any_of(type.shape, [](int64_t size) { return size < 0; });
}

// Takes an open batch as one sample, and throws if another axis is open.
void CloseBatch(TensorType& type, size_t input) {
  if (type.rank() > 0 && type.shape[0] < 0) type.shape[0] = 1;
  if (IsOpen(type)) {
    Reject("input {} is {}; give its shape with nnfw_set_input_tensorinfo", input, ToString(type));
  }
}

Session OpenSession(const EntryPoint& entry, const RuntimeOptions& options) {
  entry.model().RequireRunnable();
  Session session(entry.model(), options);
  session.AllowResizing();
  return session;
}

// The file's own, where they depend on what only a run is given.
std::vector<TensorType> PrepareOutputs(Session& session, const EntryPoint& entry) {
  try {
    if (std::ranges::none_of(entry.input_types(), IsOpen)) {
      return session.Prepare(entry.input_types());
    }
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kNeedsInput) throw;
  }
  std::vector<TensorType> types;
  for (const TensorInfo& output : entry.model().outputs()) types.push_back(output.type);
  return types;
}

}  // namespace

Inference::Inference(const EntryPoint& entry, const RuntimeOptions& options, bool owns_outputs)
    : entry_(entry),
      owns_outputs_(owns_outputs),
      session_(OpenSession(entry, options)),
      input_buffers_(entry.input_types().size()),
      output_buffers_(entry.model().outputs().size()),
      inputs_(input_buffers_.size()),
      prepared_types_(PrepareOutputs(session_, entry)) {
  for (const TensorType& type : prepared_types_) outputs_.push_back({type});
}

void Inference::BindInput(size_t index, std::span<const std::byte> buffer) {
  At(input_buffers_, index, "input") = buffer;
}

void Inference::BindOutput(size_t index, std::span<std::byte> buffer) {
  At(output_buffers_, index, "output") = buffer;
}

void Inference::Unbind() {
  std::ranges::fill(input_buffers_, std::span<const std::byte>());
  std::ranges::fill(output_buffers_, std::span<std::byte>());
}

void Inference::ViewInput(size_t index) {
  const TensorType& declared = entry_.input_types()[index];
  TensorType& type = inputs_[index].type = declared;
  CloseBatch(type, index);
  const int64_t bytes = type.bytes();
  const std::span<const std::byte> buffer = input_buffers_[index];
  if (buffer.size() < static_cast<size_t>(bytes)) {
    Reject("input {} is {} and takes {} bytes, but {} are bound", index, ToString(type), bytes,
           buffer.size());
  }
  // Computing only the first of them would look like a success.
  if (IsOpen(declared) && bytes > 0 && buffer.size() / bytes > 1) {
    Reject("input {} is {} and has {} samples bound; give its shape with nnfw_set_input_tensorinfo",
           index, ToString(declared), buffer.size() / bytes);
  }
  inputs_[index].bytes = buffer.first(bytes);
}

void Inference::RequireRoom(size_t index) const {
  const ArrayView& output = outputs_[index];
  const size_t bound = output_buffers_[index].size();
  if (bound >= output.bytes.size() || (owns_outputs_ && bound == 0)) return;
  throw StatusError(output.type == prepared_types_[index] ? NNFW_STATUS_ERROR
                                                          : NNFW_STATUS_INSUFFICIENT_OUTPUT_SIZE,
                    Format("output {} is {} and takes {} bytes, but {} are bound", index,
                           ToString(output.type), output.bytes.size(), bound));
}

void Inference::Run() {
  for (size_t index = 0; index < inputs_.size(); ++index) ViewInput(index);
  for (ArrayView& output : outputs_) output.bytes = {};  // a new plan may free them, and then fail
  outputs_ = session_.RunInto(inputs_, output_buffers_);
  for (size_t index = 0; index < outputs_.size(); ++index) RequireRoom(index);
}

const TensorType& Inference::OutputType(size_t index) const {
  return At(outputs_, index, "output").type;
}

const std::byte* Inference::OutputData(size_t index) const {
  const ArrayView& output = At(outputs_, index, "output");
  if (!owns_outputs_) Reject("it needs NNFW_ENABLE_INTERNAL_OUTPUT_ALLOC before nnfw_prepare");
  if (IsOpen(output.type) || std::ssize(output.bytes) != output.type.bytes()) {
    Reject("no run has left a result in output {}", index);
  }
  return output.bytes.data();
}

void Inference::Reopen(const RuntimeOptions& options) {
  session_ = OpenSession(entry_, options);
  for (ArrayView& output : outputs_) output.bytes = {};
}

MemoryReport DescribeInference(const EntryPoint& entry, const RuntimeOptions& options) {
  std::vector<TensorType> types = entry.input_types();
  for (size_t index = 0; index < types.size(); ++index) CloseBatch(types[index], index);
  return OpenSession(entry, options).DescribeMemoryFor(types);
}

}  // namespace snugfit::capi
