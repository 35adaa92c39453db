#include "formats/tflite/new_head.h"

#include <limits>
#include <map>

#include "base/fail.h"
#include "formats/tflite/model_editor.h"
#include "formats/tflite/untie.h"
#include "graph/ops/checks.h"

namespace snugfit::tflite {
namespace {

using enum fb::Builtin;

constexpr int kWeightsInput = 1;
constexpr int kBiasInput = 2;

// How an operator after the head treats the axis that counts classes.
enum class Effect { kUnknown, kKeeps, kBroadcasts, kViews, kTransposes, kReduces, kDrops };

Effect EffectOf(fb::Builtin code) {
  // clang-format off
  switch (code) {
    case SOFTMAX: case LOG_SOFTMAX: case LOGISTIC: case TANH: case RELU: case RELU6:
    case RELU_N1_TO_1: case RELU_0_TO_1: case LEAKY_RELU: case ELU: case GELU: case HARD_SWISH:
    case EXP: case LOG: case NEG: case CAST: case L2_NORMALIZATION: case AVERAGE_POOL_2D:
    case MAX_POOL_2D: case RESIZE_BILINEAR: case RESIZE_NEAREST_NEIGHBOR:
      return Effect::kKeeps;
    case ADD: case SUB: case MUL: case DIV: case MAXIMUM: case MINIMUM:
      return Effect::kBroadcasts;
    case RESHAPE: case SQUEEZE: case EXPAND_DIMS:
      return Effect::kViews;
    case TRANSPOSE:
      return Effect::kTransposes;
    case MEAN: case SUM: case REDUCE_MAX: case REDUCE_MIN: case ARG_MAX: case ARG_MIN:
      return Effect::kReduces;
    case SHAPE:
      return Effect::kDrops;
    default:
      return Effect::kUnknown;
  }
  // clang-format on
}

class HeadReplacer {
 public:
  HeadReplacer(const FlatModel& model, const NewHead& head)
      : model_(model), head_(head), place_(model.FindOperator(head.node)), editor_(model) {}

  SharedBytes Replace() && {
    const fb::Operator& layer = *subgraph().operators[place_.index];
    CheckLayer(layer);
    SetOperand(kWeightsInput, head_.weights);
    SetOperand(kBiasInput, Array::Zeros({DType::kFloat32, {classes()}}));
    const int output = layer.outputs()->Get(0);
    SetClassAxis(output, static_cast<int>(ShapeOf(output).size()) - 1);
    for (int index = place_.index + 1; index < std::ssize(subgraph().operators); ++index) {
      Follow(index);
    }
    return std::move(editor_).Finish();
  }

 private:
  const Subgraph& subgraph() const { return model_.subgraph(place_.subgraph); }
  Place At(int tensor) const { return {place_.subgraph, tensor}; }
  Shape ShapeOf(int tensor) const { return ToShape(editor_.original(At(tensor)).shape()); }
  int64_t classes() const { return head_.weights.shape()[0]; }

  OperatorDraft& Draft(int index) {
    return *std::ranges::find(editor_.operators(place_.subgraph), subgraph().first_operator + index,
                              &OperatorDraft::number);
  }

  const OperatorDraft* ProducerOf(int tensor) {
    for (const OperatorDraft& op : editor_.operators(place_.subgraph)) {
      if (op.outputs == std::vector{tensor}) return &op;
    }
    return nullptr;
  }

  [[noreturn]] void RejectAt(const fb::Operator& op, std::string_view reason) const {
    Reject("the head cannot be replaced: {} '{}' {}", model_.NameOf(op), NodeName(subgraph(), op),
           reason);
  }

  void CheckLayer(const fb::Operator& layer) const {
    const fb::Builtin code = model_.CodeOf(layer);
    const std::span inputs = Items(layer.inputs());
    if ((code != FULLY_CONNECTED && code != CONV_2D) || inputs.size() <= kWeightsInput ||
        inputs[kWeightsInput] == kOmitted || Items(layer.outputs()).size() != 1) {
      RejectAt(layer, "is not a dense or convolution layer");
    }
    if (place_.subgraph != 0) RejectAt(layer, "lies outside the main subgraph");
    const Shape old = ShapeOf(inputs[kWeightsInput]);
    const Shape& given = head_.weights.shape();
    if (given.size() != 2 || given[0] < 1 || given[0] > std::numeric_limits<int32_t>::max() ||
        old.empty() || old.back() != given[1] ||
        ElementCount(std::span(old).subspan(1)) != given[1]) {
      RejectAt(layer, fmt::format("has weights of {}, which {} cannot replace", ToString(old),
                                  ToString(given)));
    }
  }

  // The constant that `tensor` is, or is dequantised from; kOmitted if there is none.
  int StoredFormOf(int tensor) {
    if (tensor == kOmitted) return kOmitted;
    const OperatorDraft* producer = ProducerOf(tensor);
    if (producer != nullptr && model_.CodeOf(*producer->base) == DEQUANTIZE &&
        producer->inputs.size() == 1 && producer->inputs[0] != kOmitted) {
      tensor = producer->inputs[0];
    }
    const fb::Tensor& stored = editor_.original(At(tensor));
    const bool plain = IsFloat(DTypeOf(stored).value_or(DType::kBool)) && !stored.sparsity();
    return plain && model_.ContentOf(stored)->size() > 0 ? tensor : kOmitted;
  }

  // Keeps the operand's name and stored type where it has them.
  void SetOperand(int slot, const Array& content) {
    std::vector<int32_t> inputs = Draft(place_.index).inputs;
    inputs.resize(std::max<size_t>(inputs.size(), slot + 1), kOmitted);
    const int old = StoredFormOf(inputs[slot]);
    if (old == kOmitted) {
      if (slot == kWeightsInput) RejectAt(*Draft(place_.index).base, "has no plain float weights");
      const std::string name = NodeName(subgraph(), *Draft(place_.index).base) + "/bias";
      inputs[slot] = editor_.AddConstant(place_.subgraph, name, fb::TensorType::FLOAT32, content);
      Draft(place_.index).inputs = inputs;
      return;
    }
    const Place stored = Untie(editor_, At(old), std::span(&head_.node, 1));
    const DType dtype = DTypeOf(editor_.original(stored)).value_or(DType::kFloat32);
    editor_.SetContent(stored, CopyBytes(content.Cast(dtype).bytes()));
    editor_.Resize(stored, 0, classes());
    editor_.Resize(At(Draft(place_.index).inputs[slot]), 0, classes());
  }

  void SetClassAxis(int tensor, int axis) {
    if (axis < 0 || axis >= std::ssize(ShapeOf(tensor))) {
      Reject("the head cannot be replaced: the file gives no shape for '{}'",
             Text(editor_.original(At(tensor)).name()));
    }
    class_axes_[tensor] = axis;
    editor_.Resize(At(tensor), axis, classes());
  }

  // Empty unless that input is a constant.
  Shape ConstantInput(const fb::Operator& op, size_t slot) const {
    if (slot >= Items(op.inputs()).size() || op.inputs()->Get(slot) == kOmitted) return {};
    const fb::Tensor& tensor = *subgraph().tensors[op.inputs()->Get(slot)];
    const SharedBytes content = model_.ContentOf(tensor);
    const DType dtype = DTypeOf(tensor).value_or(DType::kInt32);
    Array array = Array::Zeros({dtype, {content->size() / SizeOf(dtype)}});
    content->Read(0, array.bytes());
    return array.ToVector<int64_t>();
  }

  // Carries the class axis through an operator.
  void Follow(int index) {
    const fb::Operator& op = *subgraph().operators[index];
    const std::span inputs = Items(op.inputs());
    const auto input = std::ranges::find_if(inputs, [&](int i) { return class_axes_.contains(i); });
    const Effect effect = EffectOf(model_.CodeOf(op));
    if (input == inputs.end() || effect == Effect::kDrops) return;
    if (effect == Effect::kUnknown || Items(op.outputs()).size() != 1) RejectAt(op, kDepends);

    const int output = op.outputs()->Get(0);
    const Shape from = ShapeOf(*input);
    const Shape to = ShapeOf(output);
    int axis = class_axes_[*input];
    if (effect == Effect::kBroadcasts) {
      RequireBroadcast(op, std::ssize(from) - axis);
      axis += std::ssize(to) - std::ssize(from);
    } else if (effect == Effect::kViews) {
      axis = AxisInView(op, from, axis, to);
    } else if (effect == Effect::kTransposes) {
      const Shape permutation = ConstantInput(op, 1);
      if (permutation.empty()) RejectAt(op, kDepends);
      axis = std::ranges::find(permutation, axis) - permutation.begin();
    } else if (effect == Effect::kReduces) {
      std::vector<bool> reduced(from.size());
      for (const int64_t i : ConstantInput(op, 1)) reduced[NormalizeAxis(i, from.size())] = true;
      if (reduced[axis]) return;
      if (to.size() < from.size())
        axis -= std::count(reduced.begin(), reduced.begin() + axis, true);
    }
    SetClassAxis(output, axis);
    if (model_.CodeOf(op) == RESHAPE) RetargetReshape(index, axis);
  }

  // Operands that do not come from the head must have no classes of their own.
  void RequireBroadcast(const fb::Operator& op, int64_t axis_from_end) const {
    for (const int input : Items(op.inputs())) {
      if (input == kOmitted || class_axes_.contains(input)) continue;
      const Shape shape = ShapeOf(input);
      if (std::ssize(shape) >= axis_from_end && shape.end()[-axis_from_end] != 1) {
        RejectAt(op, kDepends);
      }
    }
  }

  // The axis of `to` that has the same size as the class axis, and as many elements after it.
  int AxisInView(const fb::Operator& op, const Shape& from, int axis, const Shape& to) const {
    const int64_t after = ElementCount(std::span(from).subspan(axis + 1));
    for (int i = static_cast<int>(to.size()) - 1; i >= 0; --i) {
      if (to[i] == from[axis] && ElementCount(std::span(to).subspan(i + 1)) == after) return i;
    }
    RejectAt(op, "mixes the classes with another axis");
  }

  // A new operand overrides the target in the options, and one that other operators compute.
  void RetargetReshape(int index, int axis) {
    const fb::Operator& op = *subgraph().operators[index];
    const fb::Tensor& output = *subgraph().tensors[op.outputs()->Get(0)];
    Shape target = ConstantInput(op, 1);
    if (target.size() != Items(output.shape()).size()) target = DeclaredShape(output);
    if (target.size() != Items(output.shape()).size()) RejectAt(op, kDepends);
    if (target[axis] != -1) target[axis] = classes();
    if (std::ranges::count(target, -1) > 1) RejectAt(op, "has a target that is computed");
    const Array content = Array({std::ssize(target)}, target).Cast(DType::kInt32);
    const int operand = editor_.AddConstant(place_.subgraph, Text(output.name()) + "/shape",
                                            fb::TensorType::INT32, content);
    Draft(index).inputs = {op.inputs()->Get(0), operand};
  }

  static constexpr std::string_view kDepends = "depends on the number of classes";

  const FlatModel& model_;
  const NewHead& head_;
  Place place_;
  ModelEditor editor_;
  std::map<int, int> class_axes_;  // of the tensors that change
};

}  // namespace

SharedBytes ReplaceHead(const FlatModel& model, const NewHead& head) {
  return HeadReplacer(model, head).Replace();
}

}  // namespace snugfit::tflite
