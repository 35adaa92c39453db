#include "formats/tflite/quantized_rules.h"

#include <array>

#include "base/arithmetic.h"
#include "formats/choose_scales.h"
#include "formats/tflite/quantized.h"

namespace snugfit::tflite {
namespace {

class PackedNibbles final : public ByteSource {
 public:
  explicit PackedNibbles(SharedBytes wide) : wide_(std::move(wide)) {}

  int64_t size() const override { return CeilDiv(wide_->size(), 2); }

  void Read(int64_t offset, std::span<std::byte> target) const override {
    constexpr int64_t kPiece = 2 * kKiB;
    for (int64_t done = 0; done < std::ssize(target); done += kPiece) {
      std::array<std::byte, 2 * kPiece> pairs{};
      const int64_t count = std::min(kPiece, std::ssize(target) - done);
      const int64_t first = 2 * (offset + done);
      wide_->Read(first, std::span(pairs).first(std::min(2 * count, wide_->size() - first)));
      for (int64_t i = 0; i < count; ++i) {
        target[done + i] = (pairs[2 * i] & std::byte{0xF}) | pairs[2 * i + 1] << 4;
      }
    }
  }

 private:
  SharedBytes wide_;
};

// The rules of one operator.
class OperatorScales {
 public:
  OperatorScales(const FlatModel& model, const Subgraph& subgraph, int index,
                 QuantizedTensors& tensors)
      : model_(model),
        subgraph_(subgraph),
        op_(*subgraph.operators[index]),
        node_(subgraph.first_operator + index),
        tensors_(tensors) {}

  void AddRules() {
    using enum fb::Builtin;
    // clang-format off
    switch (model_.CodeOf(op_)) {
      case CONV_2D: case DEPTHWISE_CONV_2D: case FULLY_CONNECTED: case CONV_3D:
        return AddLayer(0, 1, 2);
      case TRANSPOSE_CONV: case CONV_3D_TRANSPOSE:
        return AddLayer(2, 1, 3);
      case SVDF:
        tensors_.PinToInterface(Input(4));
        return tensors_.AddBias({node_, Input(4), Input(2), Input(3)});
      case LSTM: case UNIDIRECTIONAL_SEQUENCE_LSTM:
        return AddLstm();
      case SOFTMAX: case LOG_SOFTMAX: case LOGISTIC: case TANH: case L2_NORMALIZATION:
        return PinAll(op_.outputs());
      // Their integers are taken as they are, or go where we do not follow them.
      case CAST: case BITCAST: case CUSTOM: case IF: case WHILE: case CALL: case STABLEHLO_COMPOSITE:
      case ASSIGN_VARIABLE: case READ_VARIABLE:
        PinAll(op_.inputs());
        return PinAll(op_.outputs());
      case ADD: case SUB: case MUL: case BATCH_MATMUL:
        return;
      default:
        return TieEqualOperands();
    }
    // clang-format on
  }

 private:
  int Origin(std::span<const int32_t> operands, size_t slot) const {
    const bool is_given = slot < operands.size() && operands[slot] >= 0 &&
                          operands[slot] < std::ssize(subgraph_.tensors);
    return is_given ? subgraph_.first_tensor + operands[slot] : Parameter::kNotInFile;
  }
  int Input(size_t slot) const { return Origin(Items(op_.inputs()), slot); }

  void PinAll(const flatbuffers::Vector<int32_t>* operands) {
    for (size_t slot = 0; slot < Items(operands).size(); ++slot) {
      tensors_.PinToInterface(Origin(Items(operands), slot));
    }
  }

  // Kernels that move or pool integers do not rescale them, and many do not check that either.
  void TieEqualOperands() {
    for (size_t out = 0; out < Items(op_.outputs()).size(); ++out) {
      for (size_t in = 0; in < Items(op_.inputs()).size(); ++in) {
        tensors_.TieIfEqual(Input(in), Origin(Items(op_.outputs()), out));
      }
    }
  }

  // Its kernel takes no notice of the scale that the bias declares, if any.
  void AddLayer(int input_slot, int weights_slot, int bias_slot) {
    const QuantizedTensor* input = tensors_.Find(Input(input_slot));
    const QuantizedTensor* weights = tensors_.Find(Input(weights_slot));
    if (input == nullptr || input->blocks || weights == nullptr || Input(bias_slot) < 0) return;
    const fb::Tensor& bias = *subgraph_.tensors[Input(bias_slot) - subgraph_.first_tensor];
    const DType dtype = DTypeOf(bias).value_or(DType::kFloat32);
    if (!IsFloat(dtype) && model_.ContentOf(bias)->size() > 0) {
      tensors_.Add(Input(bias_slot),
                   {{dtype, ToShape(bias.shape())},
                    BiasScales(input->quantization.scales[0], weights->quantization),
                    model_.ContentOf(bias)});
    }
    tensors_.AddBias({node_, Input(input_slot), Input(weights_slot), Input(bias_slot)});
  }

  void AddLstm() {
    constexpr int kWeights = 1, kBiases = 12, kProjection = 16, kState = 18, kNorms = 20;
    constexpr int kHidden = 4;  // among the intermediates
    const int hidden = Origin(Items(op_.intermediates()), kHidden);
    for (int gate = 0; gate < 4; ++gate) {
      if (Input(kNorms + gate) >= 0) {
        tensors_.AddBias(
            {node_, std::nullopt, Input(kNorms + gate), Input(kBiases + gate), 0x1p-10F});
      } else {
        tensors_.AddBias({node_, Input(0), Input(kWeights + gate), Input(kBiases + gate)});
      }
    }
    tensors_.AddBias({node_, hidden, Input(kProjection), Input(kProjection + 1)});
    tensors_.TieIfEqual(Input(kState), Origin(Items(op_.outputs()), 0));
    if (Input(kProjection) < 0) tensors_.TieIfEqual(Input(kState), hidden);
    // The cell's scale is a power of two.
    tensors_.PinToInterface(Input(kState + 1));
  }

  const FlatModel& model_;
  const Subgraph& subgraph_;
  const fb::Operator& op_;
  int node_;
  QuantizedTensors& tensors_;
};

}  // namespace

std::optional<QuantizedTensor> AsQuantized(const FlatModel& model, const fb::Tensor& tensor) {
  QuantizedTensor found{{DTypeOf(tensor).value_or(DType::kInt8)}, QuantizationOf(tensor)};
  found.blocks = BlockFormatOf(tensor);
  if (found.quantization.empty() && !found.blocks) return std::nullopt;
  const SharedBytes content = model.ContentOf(tensor);
  if (content->size() == 0 || tensor.is_variable()) return found;
  if (tensor.sparsity() != nullptr) {
    found.is_weight = true;
    found.pin = Pin::kInterface;
    return found;
  }
  found.type.shape = ToShape(tensor.shape());
  found.has_four_bits = tensor.type() == fb::TensorType::INT4;
  found.bytes = found.has_four_bits ? PackedConstant(tensor, content, 0).bytes : content;
  return found;
}

SharedBytes PackedLike(const fb::Tensor& tensor, SharedBytes integers) {
  if (tensor.type() != fb::TensorType::INT4) return integers;
  return std::make_shared<PackedNibbles>(std::move(integers));
}

QuantizedTensors DescribeQuantized(const FlatModel& model) {
  QuantizedTensors tensors;
  for (const Subgraph& subgraph : model.subgraphs()) {
    for (int index = 0; index < std::ssize(subgraph.tensors); ++index) {
      if (std::optional<QuantizedTensor> tensor = AsQuantized(model, *subgraph.tensors[index]))
        tensors.Add(subgraph.first_tensor + index, *std::move(tensor));
    }
    if (tensors.all().empty()) continue;
    for (int index = 0; index < std::ssize(subgraph.operators); ++index) {
      OperatorScales(model, subgraph, index, tensors).AddRules();
    }
    for (const std::span ends : {subgraph.inputs(), subgraph.outputs()}) {
      for (const int index : ends) tensors.PinToInterface(subgraph.first_tensor + index);
    }
  }
  tensors.Settle();
  return tensors;
}

}  // namespace snugfit::tflite
