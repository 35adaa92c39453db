#include "formats/onnx/quantized_sites.h"

#include <array>

namespace snugfit::onnx {
namespace {

class SiteList {
 public:
  SiteList(const Model& model, int node) : model_(model), node_(node) {}

  void Input(int slot, int axis = -1) { Add(slot, {node_, slot + 1}, slot + 2, axis); }
  void Output(int scale, int axis = -1) { Add(Site::kOutput, {node_, scale}, scale + 1, axis); }
  void Bias(int slot) {
    if (VariableAt(model_, {node_, slot}) != kNone) sites.push_back({node_, slot});
  }
  void Add(int slot, Use scale, int zero_point, int axis) {
    if (VariableAt(model_, scale) == kNone) return;
    sites.push_back({node_, slot, scale, Use{node_, zero_point}, axis});
    if (VariableAt(model_, {node_, zero_point}) == kNone) sites.back().zero_point.reset();
  }

  std::vector<Site> sites;

 private:
  const Model& model_;
  int node_;
};

bool IsOperator(const Model& model, int node, std::string_view op) {
  return node != kNone && model.nodes[node].op == op;
}

}  // namespace

int VariableAt(const Model& model, Use use) {
  const std::vector<Reference>& inputs = model.nodes[use.node].inputs;
  return use.slot >= 0 && use.slot < std::ssize(inputs) ? inputs[use.slot].variable : kNone;
}

int ProducerAt(const Model& model, Use use) {
  const int variable = VariableAt(model, use);
  return variable == kNone ? kNone : model.variables[variable].producer;
}

std::optional<Use> SoleUse(const Model& model, int node) {
  const std::vector<Reference>& outputs = model.nodes[node].outputs;
  if (outputs.empty() || outputs[0].variable == kNone) return std::nullopt;
  const Variable& output = model.variables[outputs[0].variable];
  if (output.is_output || output.uses.size() != 1) return std::nullopt;
  return output.uses[0];
}

std::vector<Site> SitesOf(const Model& model, int node) {
  const StoredNode& stored = model.nodes[node];
  std::string_view op = stored.op;
  constexpr std::string_view kVendor = "com.microsoft.";
  if (op.starts_with(kVendor)) op.remove_prefix(kVendor.size());
  SiteList list(model, node);
  const auto axis = static_cast<int>(stored.Int("axis").value_or(1));
  if (op == "QuantizeLinear") {
    list.Output(1, axis);
  } else if (op == "DequantizeLinear") {
    list.Input(0, axis);
  } else if (op == "QLinearConv") {
    list.Input(0), list.Input(3, 0), list.Bias(8), list.Output(6);
  } else if (op == "QGemm") {
    list.Input(0), list.Input(3, stored.Int("transB").value_or(0) != 0 ? 0 : 1);
    list.Bias(6), list.Output(7);
  } else if (op == "QLinearMatMul" || op == "QLinearAdd" || op == "QLinearMul") {
    list.Input(0, op == "QLinearMatMul" ? -2 : -1), list.Input(3), list.Output(6);
  } else if (op == "QLinearWhere") {
    list.Input(1), list.Input(4), list.Output(7);
  } else if (op == "QLinearConcat") {
    for (int slot = 2; slot < std::ssize(stored.inputs); slot += 3) list.Input(slot);
    list.Output(0);
  } else if (op.starts_with("QLinear")) {
    list.Input(0), list.Output(3);
  } else if (op == "DynamicQuantizeMatMul") {
    list.Input(1);
  } else if (op == "DynamicQuantizeLSTM") {
    list.Add(1, {node, 8}, 9, -1), list.Add(2, {node, 10}, 11, -1);
  } else if (const std::optional<DynamicLayer> layer = FindDynamicLayer(model, node)) {
    list.Add(1, layer->weight_scale, 3, op == "ConvInteger" ? 0 : -1);
  }
  return std::move(list.sites);
}

std::optional<DynamicLayer> FindDynamicLayer(const Model& model, int node) {
  if (!IsOperator(model, node, "MatMulInteger") && !IsOperator(model, node, "ConvInteger"))
    return std::nullopt;
  const int quantizer = ProducerAt(model, {node, 0});
  const std::optional<Use> cast = SoleUse(model, node);
  if (!IsOperator(model, quantizer, "DynamicQuantizeLinear") || !cast ||
      !IsOperator(model, cast->node, "Cast")) {
    return std::nullopt;
  }
  const std::vector<Reference>& made = model.nodes[quantizer].outputs;
  const std::optional<Use> result = SoleUse(model, cast->node);
  if (made.size() != 3 || VariableAt(model, {node, 2}) != made[2].variable || !result ||
      !IsOperator(model, result->node, "Mul") || VariableAt(model, {quantizer, 0}) == kNone) {
    return std::nullopt;
  }
  const int scales = ProducerAt(model, {result->node, 1 - result->slot});
  if (!IsOperator(model, scales, "Mul") || !SoleUse(model, scales)) return std::nullopt;
  for (const int slot : {0, 1}) {
    const int scale = VariableAt(model, {scales, 1 - slot});
    if (VariableAt(model, {scales, slot}) == made[1].variable && scale != kNone &&
        model.variables[scale].tensor != kNone) {
      return DynamicLayer{{quantizer, 0}, {scales, 1 - slot}, *result};
    }
  }
  return std::nullopt;
}

bool KeepsScale(const StoredNode& node) {
  static constexpr std::array<std::string_view, 17> kOperators = {
      "Identity", "Reshape", "Flatten", "Squeeze",      "Unsqueeze",   "Transpose",
      "Expand",   "Tile",    "Slice",   "Split",        "Gather",      "GatherElements",
      "MaxPool",  "Resize",  "Pad",     "DepthToSpace", "SpaceToDepth"};
  return std::ranges::contains(kOperators, node.op);
}

}  // namespace snugfit::onnx
