#include "formats/onnx/head.h"

#include <array>

#include "base/fail.h"
#include "formats/choose_scales.h"
#include "formats/onnx/quantized_edits.h"
#include "formats/onnx/schema.h"

namespace snugfit::onnx {
namespace {

struct LayerSlots {
  std::string_view op;
  int weights;
  int bias = kNone;
};

const LayerSlots* SlotsOf(const StoredNode& node) {
  static constexpr std::array<LayerSlots, 9> kLayers = {{
      {"Conv", 1, 2},
      {"ConvInteger", 1},
      {"Gemm", 1, 2},
      {"MatMul", 1},
      {"MatMulInteger", 1},
      {"QLinearConv", 3, 8},
      {"QLinearMatMul", 3},
      {"com.microsoft.DynamicQuantizeMatMul", 1, 4},
      {"com.microsoft.QGemm", 3, 6},
  }};
  const auto found = std::ranges::find(kLayers, node.op, &LayerSlots::op);
  return found == kLayers.end() || node.outputs.empty() ? nullptr : &*found;
}

bool IsLayer(const StoredNode& node) { return SlotsOf(node) != nullptr; }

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
        convolves_(layer_.op.contains("Conv")),
        quantized_(model),
        classes_(head.weights.shape().at(0)),
        editor_(model) {}

  SharedBytes Replace(const Array& weights) {
    const Use matrix = {index_, SlotsOf(layer_)->weights};
    const std::optional<Source> old = StoredAt(matrix);
    if (!old || layer_.Int("group").value_or(1) != 1) {
      Reject("{} cannot be replaced: it has groups, or computed weights",
             model_.DescribeNode(index_));
    }
    old_classes_ = ElementCount(model_.tensors[old->tensor].shape) / weights.shape().at(1);
    const int stored_rank = static_cast<int>(model_.tensors[old->tensor].shape.size());
    const int spatial_axes = convolves_ ? std::max(stored_rank - 2, 0) : 0;
    Set(matrix, Arrange(weights, spatial_axes), *old);

    SetZeros({index_, SlotsOf(layer_)->bias}, {classes_});
    Shape bias_shape(1 + spatial_axes, 1);
    bias_shape[0] = classes_;
    for (const Use& use : model_.variables.at(Result()).uses) {
      const std::string& op = model_.nodes[use.node].op;
      if (op == "Add") SetZeros({use.node, 1 - use.slot}, bias_shape);
      if (op.ends_with("QLinearAdd")) SetZeros({use.node, 3 - use.slot}, bias_shape);
    }
    ResizeWhatFollows();
    return editor_.Finish().model;
  }

 private:
  const QuantizedIndex::Entry* EntryAt(const Use& use) const {
    const QuantizedIndex::Entry* own = quantized_.At(use.node, use.slot);
    return own != nullptr ? own : quantized_.DequantizedAt(use);
  }

  std::optional<Source> StoredAt(const Use& use) const {
    const QuantizedIndex::Entry* entry = EntryAt(use);
    if (entry == nullptr) return FindSource(model_, use);
    const int tensor = model_.variables[entry->variable].tensor;
    if (tensor != kNone) return Source{tensor, CodeOf(entry->dtype)};
    const std::optional<Use> floats = FloatsBehind(*entry);
    return floats ? FindSource(model_, *floats) : std::nullopt;
  }

  // Where the integers are made from floats as the model runs.
  std::optional<Use> FloatsBehind(const QuantizedIndex::Entry& entry) const {
    const int maker = model_.variables[entry.variable].producer;
    const bool quantizes = maker != kNone && model_.nodes[maker].op.ends_with("QuantizeLinear");
    return quantizes ? std::optional(Use{maker, 0}) : std::nullopt;
  }

  // The layer's output, after whatever only rescales it.
  int Result() const {
    const std::optional<DynamicLayer> dynamic = FindDynamicLayer(model_, index_);
    int node = dynamic ? dynamic->result.node : index_;
    for (std::optional<Use> next = SoleUse(model_, node);
         next && model_.nodes[next->node].op.ends_with("uantizeLinear");
         next = SoleUse(model_, node)) {
      node = next->node;
    }
    return model_.nodes[node].outputs.at(0).variable;
  }

  // From [classes, features] to what the layer multiplies by.
  Array Arrange(const Array& weights, int spatial_axes) const {
    const int64_t features = weights.shape()[1];
    const bool transposed = !convolves_ && layer_.Int("transB").value_or(0) == 0;
    const float scale = layer_.Float("alpha").value_or(1);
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
    if (const QuantizedIndex::Entry* entry = EntryAt(use)) return SetIntegers(use, *entry, values);
    const Array stored = values.Cast(RequireDType(old.element_type));
    editor_.Rebind({{use}}, {stored.type(), CopyBytes(stored.bytes())});
  }

  // The weights come first, since the scales of a wide bias follow theirs.
  void SetIntegers(const Use& use, const QuantizedIndex::Entry& entry, const Array& values) {
    QuantizedTensor integers = *quantized_.Describe().Find(entry.origin);
    if (integers.is_narrow()) {
      integers = QuantizeLike(integers, values.shape(), CopyBytes(values.bytes()));
      weight_scales_ = integers.quantization;
    } else {
      const QuantizedIndex::Entry* input = EntryAt({index_, 0});
      if (input == nullptr || weight_scales_.empty()) {
        Reject("{} cannot be replaced: only its bias is quantised", model_.DescribeNode(index_));
      }
      integers.quantization = BiasScales(input->quantization.scales[0], weight_scales_);
      integers.bytes = CopyBytes(values.Cast(entry.dtype).bytes());
    }
    if (const std::optional<Use> floats = FloatsBehind(entry)) {
      Set(*floats, values, FindSource(model_, *floats).value());
      Requantize(model_, quantized_, entry, {}, integers.quantization, std::nullopt, editor_);
      editor_.DropNotes(entry.variable);
    } else {
      Requantize(model_, quantized_, entry, {use.node}, integers.quantization,
                 NewTensor{{entry.dtype, values.shape()}, integers.bytes}, editor_);
    }
    if (quantized_.DequantizedAt(use) != nullptr) editor_.DropNotes(VariableAt(model_, use));
  }

  // Does nothing unless a stored tensor is there now.
  void SetZeros(const Use& use, const Shape& shape) {
    if (const std::optional<Source> old = StoredAt(use)) {
      Set(use, Array::Zeros({DType::kFloat32, shape}), *old);
    }
  }

  // The axis of `shape` that counts classes, if any.
  int ClassAxis(const Shape& shape) const {
    const int rank = static_cast<int>(shape.size());
    if (convolves_ && rank > 1 && shape[1] == old_classes_) return 1;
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
    if (const std::optional<DynamicLayer> dynamic = FindDynamicLayer(model_, index_)) {
      changed.insert(VariableAt(model_, {dynamic->result.node, 1 - dynamic->result.slot}));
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
  bool convolves_;
  QuantizedIndex quantized_;
  Quantization weight_scales_;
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
