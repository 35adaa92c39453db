#include "formats/onnx/unsupported.h"

#include <set>

#include "base/fail.h"
#include "formats/onnx/operators.h"
#include "formats/onnx/schema.h"

namespace snugfit::onnx {
namespace {

// Each of these returns why something cannot run, or nothing if it can.
using Reason = std::optional<std::string>;

Reason CheckElementType(int64_t code) {
  if (DTypeFromCode(code)) return std::nullopt;
  return Format("{} is not supported", NameOfCode(code));
}

Reason CheckDeclaration(const Declaration& declaration, bool needs_rank) {
  if (!declaration.is_tensor) return "it is not declared as a tensor";
  if (needs_rank && !declaration.shape) return "its number of axes is not declared";
  return CheckElementType(declaration.element_type);
}

Reason CheckAttribute(const Model& model, const Attribute& attribute) {
  if (attribute.tensor != kNone) {
    return CheckElementType(model.tensors[attribute.tensor].element_type);
  }
  const std::string& name = attribute.name;
  if (name == "sparse_value" || name.starts_with("value_string")) {
    return Format("{} is not supported", name);
  }
  if (attribute.ints.empty()) return std::nullopt;
  if (name == "training_mode" && attribute.ints[0] != 0) return std::string(kNoTrainingMode);
  const bool is_type = name == "to" || name == "dtype" || name == "output_datatype";
  return is_type ? CheckElementType(attribute.ints[0]) : std::nullopt;
}

Reason CheckOperator(const Model& model, const StoredNode& node) {
  if (FindRule(node.op) == nullptr) {
    if (model.functions.contains(node.op)) return std::nullopt;
    return "the operator is not supported";
  }
  // Not has had one definition since the first opset, which some files therefore name.
  const int64_t opset = model.graphs[node.graph].opset;
  if ((opset < kOldestOpset && node.op != "Not") || opset > kNewestOpset) {
    return Format("it has opset {}; {} to {} are supported", opset, kOldestOpset, kNewestOpset);
  }
  // Before opset 14, only its further outputs tell.
  if (node.op == "BatchNormalization" && node.outputs.size() > 1 && !node.outputs[1].name.empty()) {
    return std::string(kNoTrainingMode);
  }
  for (const Attribute& attribute : node.attributes) {
    if (Reason reason = CheckAttribute(model, attribute)) return reason;
  }
  for (const Reference& input : node.inputs) {
    const int tensor = input.variable == kNone ? kNone : model.variables[input.variable].tensor;
    if (tensor == kNone) continue;
    if (Reason reason = CheckElementType(model.tensors[tensor].element_type)) return reason;
  }
  return std::nullopt;
}

// Leaves out the bodies of functions that nothing calls.
std::set<int> ReachableNodes(const Model& model) {
  std::set<int> nodes;
  std::set<int> seen;
  for (std::vector<int> pending = {0}; !pending.empty();) {
    const int graph = pending.back();
    pending.pop_back();
    if (graph == kNone || !seen.insert(graph).second) continue;
    for (const int index : model.graphs[graph].nodes) {
      nodes.insert(index);
      const StoredNode& node = model.nodes[index];
      for (const Attribute& attribute : node.attributes) pending.push_back(attribute.graph);
      if (model.functions.contains(node.op)) pending.push_back(model.functions.at(node.op));
    }
  }
  return nodes;
}

}  // namespace

std::vector<std::string> ListUnsupported(const Model& model) {
  std::vector<std::string> lines;
  for (const Declaration& input : model.FedInputs()) {
    if (const Reason reason = CheckDeclaration(input, /*needs_rank=*/true)) {
      lines.push_back(Format("input '{}': {}", input.name, *reason));
    }
  }
  for (const int node : ReachableNodes(model)) {
    if (const Reason reason = CheckOperator(model, model.nodes[node])) {
      lines.push_back(Format("{}: {}", model.DescribeNode(node), *reason));
    }
  }
  for (const Declaration& output : model.main().outputs) {
    if (const Reason reason = CheckDeclaration(output, /*needs_rank=*/false)) {
      lines.push_back(Format("output '{}': {}", output.name, *reason));
    }
  }
  return lines;
}

}  // namespace snugfit::onnx
