// What must hold between the scales of a model, for ONNX Runtime to keep to its integer kernels.

#include <array>

#include "formats/onnx/quantized_index.h"
#include "formats/onnx/views.h"

namespace snugfit::onnx {
namespace {

// These take a bias as their third input.
bool AddsBias(const StoredNode& node) {
  return node.op == "Conv" || node.op == "ConvTranspose" || node.op == "Gemm" ||
         node.op.ends_with("Normalization");
}

bool Rescales(std::string_view op) {
  static constexpr std::array<std::string_view, 7> kEndings = {
      "Conv", "ConvTranspose", "Gemm", "Mul", "Add", "Sub", "Normalization"};
  return std::ranges::any_of(kEndings, [&](std::string_view end) { return op.ends_with(end); });
}

}  // namespace

const QuantizedIndex::Entry* QuantizedIndex::DequantizedAt(Use use) const {
  const int producer = ProducerAt(model_, use);
  const bool dequantizes =
      producer != kNone && model_.nodes[producer].op.ends_with("DequantizeLinear");
  return dequantizes ? At(producer, 0) : nullptr;
}

void QuantizedIndex::PinWhereReadAsIntegers(QuantizedTensors& tensors) const {
  const auto minds_the_scale = [&](const Use& use) {
    const std::string& op = model_.nodes[use.node].op;
    return At(use.node, use.slot) == nullptr && !(Carries(use.node) && use.slot == 0) &&
           op != "Shape" && op != "ArgMax" && op != "ArgMin";
  };
  for (int index = 0; index < std::ssize(model_.variables); ++index) {
    const Variable& variable = model_.variables[index];
    const Entry* first = Of(index);
    if (first == nullptr || model_.variables[first->variable].tensor != kNone) continue;
    if (first->sites[0].slot == Site::kOutput && entries_of_variable_.count(first->variable) == 1 &&
        !variable.is_output && std::ranges::none_of(variable.uses, minds_the_scale)) {
      continue;
    }
    for (auto [at, end] = entries_of_variable_.equal_range(first->variable); at != end; ++at) {
      tensors.PinToInterface(entries_[at->second].origin);
    }
  }
}

void QuantizedIndex::AddRules(int node, QuantizedTensors& tensors) const {
  const StoredNode& stored = model_.nodes[node];
  const auto add_bias = [&](const Entry* input, const Entry* weights, const Entry* bias,
                            float factor) {
    if (input == nullptr || weights == nullptr || bias == nullptr ||
        bias->quantization.scales.size() != weights->quantization.scales.size()) {
      return;
    }
    tensors.AddBias({node, input->origin, weights->origin, bias->origin, factor});
  };
  if (stored.op == "QLinearConv" || stored.op.ends_with("QGemm")) {
    add_bias(At(node, 0), At(node, 3), At(node, stored.op == "QLinearConv" ? 8 : 6),
             stored.Float("alpha").value_or(1));
  } else if (AddsBias(stored)) {
    add_bias(DequantizedAt({node, 0}), DequantizedAt({node, 1}), DequantizedAt({node, 2}), 1);
  }

  const Entry* output = At(node, Site::kOutput);
  if (output == nullptr) return;
  const auto tie = [&](const Entry* input) {
    if (input != nullptr) tensors.TieIfEqual(input->origin, output->origin);
  };
  const int source = stored.op.ends_with("QuantizeLinear") ? ProducerAt(model_, {node, 0}) : node;
  if (source == kNone || Rescales(model_.nodes[source].op)) return;
  for (int slot = 0; slot < std::ssize(model_.nodes[source].inputs); ++slot) {
    tie(At(source, slot));
    tie(DequantizedAt({source, slot}));
  }
}

QuantizedTensors QuantizedIndex::Describe() const {
  QuantizedTensors tensors;
  for (const Entry& entry : entries_) {
    QuantizedTensor tensor{{entry.dtype}, entry.quantization};
    const Variable& variable = model_.variables[entry.variable];
    if (variable.tensor != kNone) {
      tensor.type.shape = model_.tensors[variable.tensor].shape;
      tensor.bytes = model_.tensors[variable.tensor].bytes;
    } else if (entry.sites[0].slot == Site::kOutput) {
      // Quantisation-aware training leaves float weights, which are quantised as the model runs.
      tensor.is_weight = model_.nodes[variable.producer].op.ends_with("QuantizeLinear") &&
                         FindSource(model_, {variable.producer, 0});
    }
    tensor.keeps_zero_points =
        std::ranges::any_of(entry.sites, [](const Site& site) { return !site.zero_point; });
    tensors.Add(entry.origin, std::move(tensor));
  }
  PinWhereReadAsIntegers(tensors);
  for (int node = 0; node < std::ssize(model_.nodes); ++node) AddRules(node, tensors);
  tensors.Settle();
  return tensors;
}

}  // namespace snugfit::onnx
