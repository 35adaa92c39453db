#include "formats/tflite_builder.h"

namespace snugfit {

int TfliteBuilder::Buffer(const Array& content) {
  const auto* first = reinterpret_cast<const uint8_t*>(content.bytes().data());
  builder_.ForceVectorAlignment(content.bytes().size(), 1, 16);
  buffers_.push_back(
      fb::CreateBuffer(builder_, builder_.CreateVector(first, content.bytes().size())));
  return static_cast<int>(buffers_.size() - 1);
}

int TfliteBuilder::ExternalBuffer(uint64_t offset, uint64_t size) {
  buffers_.push_back(fb::CreateBuffer(builder_, 0, offset, size));
  return static_cast<int>(buffers_.size() - 1);
}

int TfliteBuilder::Tensor(const std::string& name, const Ints& shape, int buffer,
                          fb::TensorType type) {
  Ints fixed = shape;
  std::ranges::replace(fixed, -1, 1);
  tensors_.push_back(fb::CreateTensorDirect(builder_, &fixed, type, buffer, name.c_str(), 0, false,
                                            0, fixed == shape ? nullptr : &shape));
  return static_cast<int>(tensors_.size() - 1);
}

int TfliteBuilder::Constant(const std::string& name, const Array& content) {
  const fb::TensorType type = content.dtype() == DType::kInt32     ? fb::TensorType::INT32
                              : content.dtype() == DType::kFloat16 ? fb::TensorType::FLOAT16
                                                                   : fb::TensorType::FLOAT32;
  return Tensor(name, {content.shape().begin(), content.shape().end()}, Buffer(content), type);
}

int TfliteBuilder::Quantized(const std::string& name, const Ints& shape, float scale, int buffer,
                             fb::TensorType type) {
  const std::vector scales = {scale};
  const auto table = fb::CreateQuantizationDirect(builder_, nullptr, nullptr, &scales);
  tensors_.push_back(fb::CreateTensorDirect(builder_, &shape, type, buffer, name.c_str(), table));
  return static_cast<int>(tensors_.size() - 1);
}

void TfliteBuilder::AddOperator(fb::Builtin code, const Ints& inputs, const Ints& outputs,
                                fb::Options kind, flatbuffers::Offset<void> options) {
  const auto short_code = static_cast<int8_t>(std::min(static_cast<int>(code), 127));
  operators_.push_back(
      fb::CreateOperatorDirect(builder_, codes_.size(), &inputs, &outputs, kind, options));
  codes_.push_back(fb::CreateOperatorCode(builder_, short_code, 0, 1, code));
}

void TfliteBuilder::Operator(fb::Builtin code, const Ints& inputs, const Ints& outputs) {
  AddOperator(code, inputs, outputs, fb::Options::NONE, 0);
}

void TfliteBuilder::Conv(const Ints& inputs, int output) {
  AddOperator(fb::Builtin::CONV_2D, inputs, {output}, fb::Options::Conv2DOptions,
              fb::CreateConv2DOptions(builder_, fb::Padding::VALID, 1, 1).Union());
}

std::string TfliteBuilder::Finish(const Ints& inputs, const Ints& outputs,
                                  const std::string& note) {
  const auto subgraph =
      fb::CreateSubGraphDirect(builder_, &tensors_, &inputs, &outputs, &operators_);
  const auto subgraphs = builder_.CreateVector(&subgraph, 1);
  const auto codes = builder_.CreateVector(codes_);
  const auto buffers = builder_.CreateVector(buffers_);
  const auto text = builder_.CreateString(note);
  fb::ModelBuilder model(builder_);
  model.add_version(3);
  model.add_subgraphs(subgraphs);
  model.add_operator_codes(codes);
  model.add_buffers(buffers);
  if (!note.empty()) {
    builder_.AddOffset(kFutureText, text);
    builder_.AddElement<uint32_t>(kFutureNumber, kNumber, 0);
  }
  builder_.Finish(model.Finish(), "TFL3");
  return {reinterpret_cast<const char*>(builder_.GetBufferPointer()), builder_.GetSize()};
}

}  // namespace snugfit
