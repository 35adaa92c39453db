#pragma once

#include <tflite/schema_generated.h>

#include <string>
#include <vector>

#include "snugfit/array.h"

namespace snugfit {

namespace fb = tflite::fb;

// Makes a model of one subgraph.
class TfliteBuilder {
 public:
  using Ints = std::vector<int32_t>;

  TfliteBuilder() { buffers_.push_back(fb::CreateBuffer(builder_)); }

  int Buffer(const Array& content);
  int ExternalBuffer(uint64_t offset, uint64_t size);
  // -1 in `shape` goes to the signature, and is 1 in the shape itself.
  int Tensor(const std::string& name, const Ints& shape, int buffer = 0,
             fb::TensorType type = fb::TensorType::FLOAT32);
  int Constant(const std::string& name, const Array& content);
  // With one scale, and zero as its zero point.
  int Quantized(const std::string& name, const Ints& shape, float scale, int buffer = 0,
                fb::TensorType type = fb::TensorType::INT8);

  void Operator(fb::Builtin code, const Ints& inputs, const Ints& outputs);
  void Conv(const Ints& inputs, int output);  // stride 1, no padding

  // With `note`, the model gets a text and a number in fields of the future.
  std::string Finish(const Ints& inputs, const Ints& outputs, const std::string& note = "");

  static constexpr flatbuffers::voffset_t kFutureText = 40;
  static constexpr flatbuffers::voffset_t kFutureNumber = 42;
  static constexpr uint32_t kNumber = 12345;

 private:
  void AddOperator(fb::Builtin code, const Ints& inputs, const Ints& outputs, fb::Options kind,
                   flatbuffers::Offset<void> options);

  flatbuffers::FlatBufferBuilder builder_;
  std::vector<flatbuffers::Offset<fb::Buffer>> buffers_;
  std::vector<flatbuffers::Offset<fb::Tensor>> tensors_;
  std::vector<flatbuffers::Offset<fb::OperatorCode>> codes_;
  std::vector<flatbuffers::Offset<fb::Operator>> operators_;
};

}  // namespace snugfit
