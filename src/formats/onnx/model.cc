#include "formats/onnx/model.h"

#include "base/fail.h"

namespace snugfit::onnx {

std::optional<int64_t> StoredNode::Int(std::string_view attribute) const {
  const Attribute* found = FindAttribute(attributes, attribute);
  return found == nullptr || found->ints.empty() ? std::nullopt : std::optional(found->ints[0]);
}

std::optional<float> StoredNode::Float(std::string_view attribute) const {
  const Attribute* found = FindAttribute(attributes, attribute);
  return found == nullptr || found->floats.empty() ? std::nullopt : std::optional(found->floats[0]);
}

std::vector<Declaration> Model::FedInputs() const {
  std::vector<Declaration> fed;
  for (const Declaration& input : main().inputs) {
    if (variables[input.variable].tensor == kNone) fed.push_back(input);
  }
  return fed;
}

bool Model::IsRead(const Reference& output) const {
  if (output.variable == kNone) return false;
  return variables[output.variable].is_output || !variables[output.variable].uses.empty();
}

const std::string& Model::NameOfNode(int node) const {
  const StoredNode& stored = nodes[node];
  return stored.name.empty() && !stored.outputs.empty() ? stored.outputs[0].name : stored.name;
}

std::string Model::DescribeNode(int node) const {
  return Format("{} (node {}, '{}')", nodes[node].op, node, NameOfNode(node));
}

const Attribute* FindAttribute(const std::vector<Attribute>& attributes, std::string_view name) {
  const auto found = std::ranges::find(attributes, name, &Attribute::name);
  return found == attributes.end() ? nullptr : &*found;
}

}  // namespace snugfit::onnx
