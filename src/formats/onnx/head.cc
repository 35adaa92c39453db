#include "formats/onnx/head.h"

#include "base/fail.h"
#include "formats/onnx/editor.h"
#include "formats/onnx/schema.h"

namespace snugfit::onnx {
namespace {

bool IsLayer(const StoredNode& node) {
  return (node.op == "Gemm" || node.op == "MatMul" || node.op == "Conv") && !node.outputs.empty();
}

// A layer that was fused with the addition of its bias may be known by that addition.
int FindLayer(const Model& model, int node) {
  if (IsLayer(model.nodes.at(node))) return node;
  for (const Reference& input : model.nodes[node].inputs) {
    const int producer = input.variable == kNone ? kNone : model.variables[input.variable].producer;
    if (model.nodes[node].op == "Add" && producer != kNone && IsLayer(model.nodes[producer])) {
      return producer;
    }
  }
  Reject("the last layer is {}; a head must be a Gemm, a MatMul or a 1x1 Conv",
         model.DescribeNode(node));
}

class HeadEditor {
 public:
  HeadEditor(const Model& model, const NewHead& head)
      : model_(model),
        index_(FindLayer(model, head.node)),
        layer_(model.nodes[index_]),
        classes_(head.weights.shape().at(0)),
        editor_(model) {}

  SharedBytes Replace(const Array& weights) {
    const std::optional<Source> old = FindSource(model_, {index_, 1});
    if (!old || layer_.Int("group").value_or(1) != 1) {
      Reject("{} cannot be replaced: it has groups, or computed weights",
             model_.DescribeNode(index_));
    }
    old_classes_ = ElementCount(model_.tensors[old->tensor].shape) / weights.shape().at(1);
    const int stored_rank = static_cast<int>(model_.tensors[old->tensor].shape.size());
    const int spatial_axes = layer_.op == "Conv" ? std::max(stored_rank - 2, 0) : 0;
    Set({index_, 1}, Arrange(weights, spatial_axes), *old);

    SetZeros({index_, 2}, {classes_});
    Shape bias_shape(1 + spatial_axes, 1);
    bias_shape[0] = classes_;
    for (const Use& use : model_.variables.at(layer_.outputs[0].variable).uses) {
      if (model_.nodes[use.node].op == "Add") SetZeros({use.node, 1 - use.slot}, bias_shape);
    }
    ResizeWhatFollows();
    return editor_.Finish().model;
  }

 private:
  // From [classes, features] to what the layer multiplies by.
  Array Arrange(const Array& weights, int spatial_axes) const {
    const int64_t features = weights.shape()[1];
    const bool transposed = layer_.op != "Conv" && layer_.Int("transB").value_or(0) == 0;
    const Attribute* alpha = FindAttribute(layer_.attributes, "alpha");
    const float scale = alpha == nullptr || alpha->floats.empty() ? 1 : alpha->floats[0];
    const std::span<const float> given = weights.values<float>();
    std::vector<float> values(given.size());
    for (int64_t i = 0; i < std::ssize(given); ++i) {
      values[transposed ? i % features * classes_ + i / features : i] = given[i] / scale;
    }
    Shape shape = transposed ? Shape{features, classes_} : Shape{classes_, features};
    shape.resize(2 + spatial_axes, 1);
    return {shape, values};
  }

  void Set(const Use& use, const Array& values, const Source& old) {
    const Array stored = values.Cast(RequireDType(old.element_type));
    editor_.Rebind({{use}}, {stored.type(), CopyBytes(stored.bytes())});
  }

  // Does nothing unless a stored tensor is there now.
  void SetZeros(const Use& use, const Shape& shape) {
    if (const std::optional<Source> old = FindSource(model_, use)) {
      Set(use, Array::Zeros({DType::kFloat32, shape}), *old);
    }
  }

  // The axis of `shape` that counts classes, if any.
  int ClassAxis(const Shape& shape) const {
    const int rank = static_cast<int>(shape.size());
    if (layer_.op == "Conv" && rank > 1 && shape[1] == old_classes_) return 1;
    for (int axis = rank - 1; axis >= 0; --axis) {
      if (shape[axis] == old_classes_) return axis;
    }
    return kNone;
  }

  void ResizeReshape(const Use& target) {
    const std::optional<Source> old = FindSource(model_, target);
    if (!old) return;
    const StoredTensor& tensor = model_.tensors[old->tensor];
    if (tensor.element_type != CodeOf(DType::kInt64) || tensor.shape.size() != 1 ||
        model_.nodes[target.node].inputs[1].variable != tensor.variable)
      return;
    Shape shape(tensor.shape[0]);
    tensor.bytes->Read(0, std::as_writable_bytes(std::span(shape)));
    if (const int axis = ClassAxis(shape); axis != kNone) {
      shape[axis] = classes_;
      Set(target, Array({std::ssize(shape)}, shape), *old);
    }
  }

  void ResizeWhatFollows() {
    std::set<int> changed = {layer_.outputs[0].variable};
    const auto is_changed = [&](const Reference& input) {
      return changed.contains(input.variable);
    };
    for (const int index : model_.graphs[layer_.graph].nodes) {
      const StoredNode& node = model_.nodes[index];
      if (std::ranges::none_of(node.inputs, is_changed)) continue;
      if (node.op == "Reshape") ResizeReshape({index, 1});
      for (const Reference& output : node.outputs) {
        if (output.variable != kNone) changed.insert(output.variable);
      }
    }
    for (const int variable : changed) editor_.DropNotes(variable);
    for (const Declaration& output : model_.graphs[layer_.graph].outputs) {
      const int axis = is_changed(output) && output.shape ? ClassAxis(*output.shape) : kNone;
      if (axis != kNone) editor_.SetSize(output, axis, classes_);
    }
  }

  const Model& model_;
  int index_;
  const StoredNode& layer_;
  int64_t classes_;
  int64_t old_classes_ = 0;
  Editor editor_;
};

}  // namespace

SharedBytes ReplaceHead(const Model& model, const NewHead& head) {
  if (model.nodes.at(head.node).graph != 0) {
    Reject("{} lies in a subgraph, where it cannot be replaced", model.DescribeNode(head.node));
  }
  return HeadEditor(model, head).Replace(head.weights);
}

}  // namespace snugfit::onnx
