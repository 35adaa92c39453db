#include "formats/tflite/new_head.h"

#include <limits>
#include <map>

#include "base/arithmetic.h"
#include "formats/choose_scales.h"
#include "formats/tflite/model_editor.h"
#include "formats/tflite/quantized_rules.h"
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
    case MAX_POOL_2D: case RESIZE_BILINEAR: case RESIZE_NEAREST_NEIGHBOR: case QUANTIZE:
    case DEQUANTIZE:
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

Array Transposed(const Array& matrix) {
  const int64_t rows = matrix.shape()[0];
  const int64_t columns = matrix.shape()[1];
  const std::span<const float> from = matrix.values<float>();
  std::vector<float> to(from.size());
  for (int64_t i = 0; i < rows * columns; ++i) to[i % columns * rows + i / columns] = from[i];
  return {{columns, rows}, to};
}

class HeadReplacer {
 public:
  HeadReplacer(const FlatModel& model, const NewHead& head)
      : model_(model),
        head_(head),
        place_(model.FindOperator(head.node)),
        quantized_(DescribeQuantized(model)),
        editor_(model) {}

  SharedBytes Replace() && {
    const fb::Operator& layer = *subgraph().operators[place_.index];
    CheckLayer(layer);
    const Quantization scales = ReplaceWeights(layer);
    if (model_.CodeOf(layer) != BATCH_MATMUL) ResetBias(layer, scales);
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

  // Null for floats, and for a tensor that has been added.
  const QuantizedTensor* QuantizedAt(int tensor) const {
    const bool is_own = tensor != kOmitted && tensor < std::ssize(subgraph().tensors);
    return is_own ? quantized_.Find(subgraph().first_tensor + tensor) : nullptr;
  }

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
    if ((code != FULLY_CONNECTED && code != CONV_2D && code != BATCH_MATMUL) ||
        inputs.size() <= kWeightsInput || inputs[kWeightsInput] == kOmitted ||
        Items(layer.outputs()).size() != 1) {
      RejectAt(layer, "is not a dense or convolution layer");
    }
    if (place_.subgraph != 0) RejectAt(layer, "lies outside the main subgraph");
    const auto* dense = layer.options_as_FullyConnectedOptions();
    if (dense != nullptr && dense->weights_format() != 0) RejectAt(layer, "has shuffled weights");
  }

  Quantization ReplaceWeights(const fb::Operator& layer) {
    const Shape old = ShapeOf(layer.inputs()->Get(kWeightsInput));
    const Shape& given = head_.weights.shape();
    const auto* product = layer.options_as_BatchMatMulOptions();
    const bool is_product = model_.CodeOf(layer) == BATCH_MATMUL;
    const bool classes_last = is_product && (product == nullptr || !product->adjoint_b());
    const int axis = is_product ? std::ssize(old) - (classes_last ? 1 : 2) : 0;
    if (given.size() != 2 || given[0] < 1 || given[0] > std::numeric_limits<int32_t>::max() ||
        old.size() < 2 || ElementCount(old) != CheckedMul(old[axis], given[1])) {
      RejectAt(layer, Format("has weights of {}, which {} cannot replace", ToString(old),
                             ToString(given)));
    }
    return SetOperand(place_.index, kWeightsInput, axis,
                      classes_last ? Transposed(head_.weights) : head_.weights);
  }

  void ResetBias(const fb::Operator& layer, const Quantization& of_weights) {
    const Array zeros = Array::Zeros({DType::kFloat32, {classes()}});
    const QuantizedTensor* input =
        of_weights.empty() ? nullptr : QuantizedAt(layer.inputs()->Get(0));
    const Quantization scales = input == nullptr
                                    ? Quantization()
                                    : BiasScales(input->quantization.scales.at(0), of_weights);
    std::vector<int32_t>& inputs = Draft(place_.index).inputs;
    inputs.resize(kBiasInput + 1, kOmitted);
    if (StoredFormOf(inputs[kBiasInput]) != kOmitted && ShapeOf(inputs[kBiasInput]).size() == 1) {
      SetOperand(place_.index, kBiasInput, 0, zeros, scales);
      return;
    }
    const auto add = [&](fb::TensorType type, DType dtype) {
      inputs[kBiasInput] = editor_.AddConstant(
          place_.subgraph, NodeName(subgraph(), layer) + "/bias", type, zeros.Cast(dtype));
    };
    if (input == nullptr) return add(fb::TensorType::FLOAT32, DType::kFloat32);
    input->type.dtype == DType::kInt16 ? add(fb::TensorType::INT64, DType::kInt64)
                                       : add(fb::TensorType::INT32, DType::kInt32);
    editor_.SetQuantization(At(inputs[kBiasInput]), scales);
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
    const bool is_real =
        IsFloat(DTypeOf(stored).value_or(DType::kBool)) || QuantizedAt(tensor) != nullptr;
    return is_real && stored.sparsity() == nullptr && model_.ContentOf(stored)->size() > 0
               ? tensor
               : kOmitted;
  }

  // The operand keeps its name and its stored type, and gets the classes on `axis`. Returns its
  // quantisation, which is chosen unless it is `given`.
  Quantization SetOperand(int index, int slot, int axis, const Array& content,
                          const Quantization& given = {}) {
    const int old = StoredFormOf(Draft(index).inputs[slot]);
    if (old == kOmitted)
      RejectAt(*Draft(index).base, "has an operand that is not a dense constant");
    const int reader = Draft(index).number;
    const Place stored = Untie(editor_, At(old), std::span(&reader, 1));
    const DType dtype = DTypeOf(editor_.original(stored)).value_or(DType::kFloat32);
    Quantization scales = given;
    if (const QuantizedTensor* like = QuantizedAt(old); like != nullptr && given.empty()) {
      Shape shape = ShapeOf(old);
      shape[axis] = classes();
      const QuantizedTensor integers = QuantizeLike(*like, shape, CopyBytes(content.bytes()));
      editor_.SetContent(stored, PackedLike(editor_.original(stored), integers.bytes));
      scales = integers.quantization;
    } else {
      editor_.SetContent(stored, CopyBytes(content.Cast(dtype).bytes()));
    }
    if (!scales.empty()) editor_.SetQuantization(stored, scales);
    editor_.Resize(stored, axis, classes());
    editor_.Resize(At(Draft(index).inputs[slot]), axis, classes());
    return scales;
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
      FitOtherOperands(index, std::ssize(from) - axis);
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

  // Of the operands that do not come from the head, only a bias may have classes of its own.
  void FitOtherOperands(int index, int64_t axis_from_end) {
    const fb::Operator& op = *subgraph().operators[index];
    for (int slot = 0; slot < std::ssize(Items(op.inputs())); ++slot) {
      const int input = op.inputs()->Get(slot);
      if (input == kOmitted || class_axes_.contains(input)) continue;
      const Shape shape = ShapeOf(input);
      const int axis = std::ssize(shape) - axis_from_end;
      if (axis < 0 || shape[axis] == 1) continue;
      if (model_.CodeOf(op) != ADD || ElementCount(shape) != shape[axis]) RejectAt(op, kDepends);
      SetOperand(index, slot, axis, Array::Zeros({DType::kFloat32, {classes()}}));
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
  QuantizedTensors quantized_;
  ModelEditor editor_;
  std::map<int, int> class_axes_;  // of the tensors that change
};

}  // namespace

SharedBytes ReplaceHead(const FlatModel& model, const NewHead& head) {
  return HeadReplacer(model, head).Replace();
}

}  // namespace snugfit::tflite
