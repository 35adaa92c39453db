#include "formats/onnx/quantized_edits.h"

#include "formats/onnx/schema.h"

namespace snugfit::onnx {
namespace {

// Writes over the stored tensor if these are all its uses, so that the file keeps its form.
void ReplaceOperand(const Model& model, const std::set<Use>& uses, NewTensor tensor,
                    Editor& editor) {
  if (uses.empty()) return;
  const Variable& old = model.variables[VariableAt(model, *uses.begin())];
  if (old.tensor != kNone) {
    const StoredTensor& stored = model.tensors[old.tensor];
    tensor.external = stored.external;
    if (std::set(old.uses.begin(), old.uses.end()) == uses && !old.is_output &&
        stored.shape == tensor.type.shape) {
      return editor.Overwrite(old.tensor, tensor.bytes);
    }
  }
  std::vector<Route> routes;
  routes.reserve(uses.size());
  for (const Use& use : uses) routes.push_back({use});
  editor.Rebind(std::move(routes), std::move(tensor));
}

// In the type and the rank of the operand that they replace.
template <class T>
NewTensor InFormOf(const Model& model, Use use, const std::vector<T>& numbers) {
  TensorType type = ReadOperand(model, use).value().type();
  if (numbers.size() > 1 && type.shape.empty()) type.shape = {1};
  if (!type.shape.empty()) type.shape.back() = std::ssize(numbers);
  return {type, CopyBytes(Array(type.shape, numbers).Cast(type.dtype).bytes())};
}

}  // namespace

void Requantize(const Model& model, const QuantizedIndex& index, const QuantizedIndex::Entry& entry,
                const std::vector<int>& readers, const Quantization& quantization,
                const std::optional<NewTensor>& content, Editor& editor) {
  const auto is_for = [&](int node) {
    return readers.empty() || std::ranges::contains(readers, node);
  };
  std::set<Use> data, scales, zero_points;
  for (const Site& site : entry.sites) {
    const StoredNode& node = model.nodes[site.node];
    if (!is_for(site.node) && !is_for(index.FirstUse(site).node)) {
      if (!node.op.ends_with("DequantizeLinear") || !model.IsRead(node.outputs.at(0))) continue;
      std::vector<Route> routes = RoutesFrom(model, node.outputs[0].variable);
      const auto others = std::erase_if(routes, [&](const Route& route) {
        return !is_for(route.use.node) || std::ranges::any_of(route.views, is_for);
      });
      if (routes.empty()) continue;
      if (others > 0) {
        std::vector<NewTensor> operands = {InFormOf(model, *site.scale, quantization.scales)};
        if (site.zero_point)
          operands.push_back(InFormOf(model, *site.zero_point, quantization.zero_points));
        for (Route& route : routes) route.views.insert(route.views.begin(), site.node);
        editor.Rebind(std::move(routes), content.value(), std::move(operands));
        continue;
      }
    }
    if (content) data.insert(index.FirstUse(site));
    if (site.scale) scales.insert(*site.scale);
    if (site.zero_point) zero_points.insert(*site.zero_point);
  }
  if (content) ReplaceOperand(model, data, *content, editor);
  if (!scales.empty() && quantization.scales != entry.quantization.scales) {
    ReplaceOperand(model, scales, InFormOf(model, *scales.begin(), quantization.scales), editor);
  }
  if (!zero_points.empty() && quantization.zero_points != entry.quantization.zero_points) {
    ReplaceOperand(model, zero_points,
                   InFormOf(model, *zero_points.begin(), quantization.zero_points), editor);
  }
}

}  // namespace snugfit::onnx
