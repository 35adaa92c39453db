#include "formats/onnx/views.h"

#include <array>

namespace snugfit::onnx {
namespace {

bool IsView(const StoredNode& node) {
  // Each of these may lower to no node, or merge with the node after it.
  static constexpr std::array<std::string_view, 19> kViews = {
      "Identity",  "Cast",      "CastLike", "Dropout", "Reshape", "Flatten", "Squeeze",
      "Unsqueeze", "Transpose", "Expand",   "Tile",    "Slice",   "Pad",     "Concat",
      "Split",     "Sum",       "Mean",     "Max",     "Min"};
  return !node.outputs.empty() && node.outputs[0].variable != kNone &&
         std::ranges::contains(kViews, node.op);
}

}  // namespace

std::vector<Route> RoutesFrom(const Model& model, int variable) {
  std::vector<Route> routes;
  for (const Use& use : model.variables[variable].uses) routes.push_back({use});
  for (size_t index = 0; index < routes.size(); ++index) {
    auto [view, views] = routes[index];
    const StoredNode& node = model.nodes[view.node];
    if (view.slot != 0 || !IsView(node) || views.size() == kMaxNesting) continue;
    views.push_back(view.node);
    for (const Use& use : model.variables[node.outputs[0].variable].uses) {
      routes.push_back({use, views});
    }
  }
  return routes;
}

std::optional<Source> FindSource(const Model& model, Use use) {
  std::optional<int64_t> cast_to;
  while (true) {
    const std::vector<Reference>& inputs = model.nodes[use.node].inputs;
    if (use.slot < 0 || use.slot >= std::ssize(inputs) || inputs[use.slot].variable == kNone) break;
    const Variable& variable = model.variables[inputs[use.slot].variable];
    if (variable.tensor != kNone) {
      return Source{variable.tensor, cast_to.value_or(model.tensors[variable.tensor].element_type)};
    }
    if (variable.producer == kNone || !IsView(model.nodes[variable.producer])) break;
    if (!cast_to) cast_to = model.nodes[variable.producer].Int("to");
    use = {variable.producer, 0};
  }
  return std::nullopt;
}

}  // namespace snugfit::onnx
