#include "formats/tflite/appended_head.h"

#include "base/fail.h"
#include "formats/tflite/model_editor.h"

namespace snugfit::tflite {
namespace {

constexpr std::string_view kHeadOutput = "logits";

class HeadAppender {
 public:
  HeadAppender(const FlatModel& model, int subgraph, const NewHead& head)
      : model_(model), index_(subgraph), head_(head), editor_(model) {}

  SharedBytes Append() && {
    using Builtin = fb::Builtin;
    const NewHead::Pooling& pooling = *head_.appended;
    Operand features = AsFloats(subgraph().outputs()[0]);
    const int64_t batch = features.shape.empty() ? 1 : features.shape[0];
    const Shape pooled = {batch, head_.weights.shape()[1]};
    if (pooling.mask) {
      const Operand flat = AsFloats(subgraph().inputs()[*pooling.mask]);
      Shape column = flat.shape;
      column.push_back(1);
      const Operand mask = Add(Builtin::EXPAND_DIMS, {flat.index, Integers("axis", {2})}, column);
      const Operand kept = Add(Builtin::MUL, {features.index, mask.index}, features.shape);
      const int least = Floats("head/least", Array({}, std::vector{NewHead::kLeastMaskShare}));
      const Operand share = Add(Builtin::ADD, {Mean(mask, {batch, 1}).index, least}, {batch, 1});
      features = Add(Builtin::DIV, {Mean(kept, pooled).index, share.index}, pooled);
    } else if (!pooling.axes.empty()) {
      features = Mean(features, pooled);
    }
    const int weights = Floats("head/weight", head_.weights);
    const int bias = Floats("head/bias", Array::Zeros({DType::kFloat32, {head_.classes()}}));
    const int logits = Result(std::string(kHeadOutput), {batch, head_.classes()});
    editor_.AppendOperator(index_, Builtin::FULLY_CONNECTED, fb::Options::FullyConnectedOptions,
                           {features.index, weights, bias}, logits);
    editor_.SetOutput({index_, logits}, kHeadOutput);
    return std::move(editor_).Finish();
  }

 private:
  struct Operand {
    int index;
    Shape shape;
  };

  const Subgraph& subgraph() const { return model_.subgraph(index_); }

  // Some runtimes do not expect an operator's options to be absent.
  static fb::Options OptionsOf(fb::Builtin code) {
    if (code == fb::Builtin::ADD) return fb::Options::AddOptions;
    if (code == fb::Builtin::MUL) return fb::Options::MulOptions;
    if (code == fb::Builtin::DIV) return fb::Options::DivOptions;
    return code == fb::Builtin::MEAN ? fb::Options::ReducerOptions : fb::Options::NONE;
  }

  int Floats(const std::string& name, const Array& content) {
    return editor_.AddConstant(index_, name, fb::TensorType::FLOAT32, content);
  }

  int Result(const std::string& name, const Shape& shape) {
    return editor_.AddTensor(index_, name, fb::TensorType::FLOAT32, shape);
  }

  int Integers(std::string_view name, const std::vector<int32_t>& values) {
    return editor_.AddConstant(index_, NewName(name), fb::TensorType::INT32,
                               Array({std::ssize(values)}, values));
  }

  std::string NewName(std::string_view what) { return Format("head/{}_{}", what, ++named_); }

  Operand Add(fb::Builtin code, const std::vector<int32_t>& inputs, const Shape& shape) {
    const int output = Result(NewName(fb::EnumNameBuiltin(code)), shape);
    editor_.AppendOperator(index_, code, OptionsOf(code), inputs, output);
    return {output, shape};
  }

  Operand Mean(const Operand& x, const Shape& shape) {
    return Add(fb::Builtin::MEAN, {x.index, Integers("axes", head_.appended->axes)}, shape);
  }

  Operand AsFloats(int index) {
    const fb::Tensor& tensor = *subgraph().tensors[index];
    if (tensor.type() == fb::TensorType::FLOAT32) return {index, DeclaredShape(tensor)};
    const fb::Quantization* quantization = tensor.quantization();
    const bool quantized = quantization != nullptr && quantization->scale() != nullptr &&
                           quantization->scale()->size() > 0;
    const bool is_half = tensor.type() == fb::TensorType::FLOAT16;
    return Add(quantized || is_half ? fb::Builtin::DEQUANTIZE : fb::Builtin::CAST, {index},
               DeclaredShape(tensor));
  }

  const FlatModel& model_;
  int index_;
  const NewHead& head_;
  ModelEditor editor_;
  int named_ = 0;
};

}  // namespace

SharedBytes AppendHead(const FlatModel& model, int subgraph, const NewHead& head) {
  return HeadAppender(model, subgraph, head).Append();
}

}  // namespace snugfit::tflite
