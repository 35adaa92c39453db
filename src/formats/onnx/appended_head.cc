#include "formats/onnx/appended_head.h"

#include "formats/onnx/editor.h"
#include "formats/onnx/schema.h"

namespace snugfit::onnx {
namespace {

constexpr int64_t kFirstOpsetWithAxesOperand = 18;  // of ReduceMean

MessageBuilder IntAttribute(std::string_view name, int64_t value) {
  using F = AttributeField;
  return MessageBuilder().Text(F::kName, name).Int(F::kInt, value).Int(F::kType, kIntAttribute);
}

class HeadAppender {
 public:
  HeadAppender(const Model& model, const NewHead& head)
      : model_(model), head_(head), editor_(model) {}

  SharedBytes Append() && {
    std::string features = AsFloats(model_.main().outputs[0]);
    const NewHead::Pooling& pooling = *head_.appended;
    if (pooling.mask) {
      const std::string shape = AddConstant("column", Array({3}, Shape{0, 0, 1}));
      const std::string mask = Add("Reshape", {AsFloats(model_.FedInputs()[*pooling.mask]), shape});
      const std::string least =
          AddConstant("least", Array({}, std::vector{NewHead::kLeastMaskShare}));
      features = Add("Div", {Mean(Add("Mul", {features, mask})), Add("Add", {Mean(mask), least})});
    } else if (!pooling.axes.empty()) {
      features = Mean(features);
    }
    const std::string weights = AddConstant("weight", head_.weights);
    const std::string bias =
        AddConstant("bias", Array::Zeros({DType::kFloat32, {head_.classes()}}));
    SetOutput(Add("Gemm", {features, weights, bias}, {IntAttribute("transB", 1)}, "logits"));
    return editor_.Finish().model;
  }

 private:
  MessageBuilder& graph() { return editor_.patch().AtEndOf(model_.main().field); }

  std::string AddConstant(const std::string& wanted, const Array& array) {
    std::string name = editor_.ClaimName("head." + wanted);
    editor_.AddInitializer(name, {array.type(), CopyBytes(array.bytes())});
    return name;
  }

  // Returns the name of the node's output.
  std::string Add(const std::string& op, const std::vector<std::string>& inputs,
                  const std::vector<MessageBuilder>& attributes = {}, const char* name = nullptr) {
    std::string output = editor_.ClaimName(name != nullptr ? name : "head/" + op);
    MessageBuilder node;
    for (const std::string& input : inputs) node.Text(NodeField::kInput, input);
    node.Text(NodeField::kOutput, output).Text(NodeField::kOperator, op);
    for (const MessageBuilder& attribute : attributes)
      node.Message(NodeField::kAttribute, attribute);
    graph().Message(GraphField::kNode, node);
    return output;
  }

  std::string AsFloats(const Declaration& tensor) {
    const int64_t code = CodeOf(DType::kFloat32);
    if (tensor.element_type == code) return tensor.name;
    return Add("Cast", {tensor.name}, {IntAttribute("to", code)});
  }

  std::string Mean(const std::string& x) {
    const Shape axes(head_.appended->axes.begin(), head_.appended->axes.end());
    const MessageBuilder drop_axes = IntAttribute("keepdims", 0);
    if (model_.main().opset >= kFirstOpsetWithAxesOperand) {
      return Add("ReduceMean", {x, AddConstant("axes", Array({std::ssize(axes)}, axes))},
                 {drop_axes});
    }
    MessageBuilder listed;
    listed.Text(AttributeField::kName, "axes").Int(AttributeField::kType, kIntsAttribute);
    for (const int64_t axis : axes) listed.Int(AttributeField::kInts, axis);
    return Add("ReduceMean", {x}, {listed, drop_axes});
  }

  // The batch axis keeps its size or its symbol.
  void SetOutput(const std::string& name) {
    const std::vector<Declaration>& old = model_.main().outputs;
    MessageBuilder batch;
    if (old[0].dimensions.empty()) {
      batch.Message(ShapeField::kDimension, {});
    } else {
      batch.Raw(editor_.patch().reader().Whole(old[0].dimensions[0]));
    }
    for (const Declaration& output : old) editor_.patch().Remove(output.field);
    graph().Message(GraphField::kOutput,
                    ValueInfo(name, {DType::kFloat32, {head_.classes()}}, std::move(batch)));
  }

  const Model& model_;
  const NewHead& head_;
  Editor editor_;
};

}  // namespace

SharedBytes AppendHead(const Model& model, const NewHead& head) {
  return HeadAppender(model, head).Append();
}

}  // namespace snugfit::onnx
