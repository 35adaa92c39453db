#include "formats/onnx/importer.h"

#include "base/fail.h"
#include "formats/onnx/operators.h"
#include "formats/onnx/schema.h"

namespace snugfit::onnx {

Value AsTensor(const Operand& operand) {
  if (!std::holds_alternative<Value>(operand)) Reject("a sequence is given in place of a tensor");
  return std::get<Value>(operand);
}

DType ComputedType(DType stored) { return stored == DType::kFloat16 ? DType::kFloat32 : stored; }

DType ComputedType(int64_t code) { return ComputedType(RequireDType(code)); }

Importer::Importer(const Model& model, const QuantizedIndex& quantized,
                   const ImportRequest& request, Graph& graph)
    : model_(model),
      quantized_(quantized),
      request_(request),
      graph_(graph),
      variables_(model.variables.size()),
      tensors_(model.tensors.size()) {}

Operands Importer::Inline(int graph, const std::vector<std::optional<Operand>>& inputs) {
  const StoredGraph& stored = model_.graphs[graph];
  if (++depth_ > kMaxNesting + 1) Reject("subgraphs and calls nest more than {} deep", kMaxNesting);
  work_ += 1 + std::ssize(stored.nodes);
  if (work_ > Graph::kMaxNodes) Reject("the model unrolls to more than {} nodes", Graph::kMaxNodes);

  size_t given = 0;
  for (const Declaration& input : stored.inputs) {
    if (model_.variables[input.variable].tensor != kNone) continue;
    variables_[input.variable] = given < inputs.size() ? inputs[given] : std::nullopt;
    ++given;
  }
  if (given < inputs.size()) Reject("its body takes {} inputs, not {}", given, inputs.size());
  for (const int node : stored.nodes) Lower(node);

  Operands outputs;
  for (const Declaration& output : stored.outputs) {
    const std::optional<Operand> operand = Read(output);
    if (!operand) Reject("output '{}' gets no value", output.name);
    outputs.push_back(*operand);
  }
  --depth_;
  return outputs;
}

Array Importer::Evaluate(Value value) const {
  if (std::optional<Array> constant = ReadConstant(graph_.tensors[value.id()])) return *constant;
  return request_.evaluate(value);
}

Value Importer::Load(int tensor) {
  std::optional<Value>& loaded = tensors_[tensor];
  if (loaded) return *loaded;
  const StoredTensor& stored = model_.tensors[tensor];
  Parameter parameter{stored.name, {RequireDType(stored.element_type), stored.shape}, stored.bytes};
  // A constant in a function's body serves all of its calls, so it cannot be one layer's weight.
  if (stored.variable != kNone) {
    const Variable& variable = model_.variables[stored.variable];
    parameter.name = variable.name;
    if (!model_.graphs[variable.graph].in_function) parameter.origin = tensor;
  }
  const Value value = graph_.AddParameter(std::move(parameter));
  graph_.tensors[value.id()].type.dtype = ComputedType(value.dtype());
  return loaded.emplace(value);
}

Value Importer::TensorAt(Use use) {
  const std::optional<Operand> operand = Read(model_.nodes[use.node].inputs[use.slot]);
  if (!operand) Reject("input {} of {} has no value", use.slot, model_.DescribeNode(use.node));
  return AsTensor(*operand);
}

void Importer::Lower(int node) {
  const StoredNode& stored = model_.nodes[node];
  // Saving can give a call a weight of its own, but not a node of the function.
  const int origin = callers_.empty() ? node : callers_.front().node;
  const NodeOrigin outer =
      std::exchange(graph_.current_origin, {origin, model_.NameOfNode(origin)});
  try {
    std::vector<std::optional<Operand>> inputs;
    inputs.reserve(stored.inputs.size());
    for (const Reference& input : stored.inputs) inputs.push_back(Read(input));
    const Operands results = Dispatch(node, std::move(inputs));
    for (size_t slot = 0; slot < stored.outputs.size(); ++slot) {
      if (!model_.IsRead(stored.outputs[slot])) continue;
      if (slot >= results.size()) Reject("its output {} is not supported", slot);
      variables_[stored.outputs[slot].variable] = results[slot];
    }
  } catch (const Error& error) {
    // The graph names the node after a primitive; the user knows it by its operator in the file.
    std::string_view cause = error.what();
    const std::string place = Format("(node {}, '{}'): ", origin, model_.NameOfNode(origin));
    if (const size_t at = cause.find(place); at != cause.npos)
      cause.remove_prefix(at + place.size());
    Fail(error.code(), "{}: {}", model_.DescribeNode(node), cause);
  }
  graph_.current_origin = outer;
}

Operands Importer::Dispatch(int node, std::vector<std::optional<Operand>> inputs) {
  const StoredNode& stored = model_.nodes[node];
  if (const OperatorRule* rule = FindRule(stored.op)) {
    const Call call(*this, stored, std::move(inputs), ResolveAttributes(stored));
    std::optional<Operands> results = LowerAmongIntegers(*rule, call);
    return results ? *std::move(results) : rule->lower(call);
  }
  const int function = model_.functions.at(stored.op);
  if (std::ranges::contains(callers_, function, &Caller::function)) Reject("it calls itself");
  callers_.push_back({node, function, ResolveAttributes(stored)});
  Operands results = Inline(function, inputs);
  callers_.pop_back();
  return results;
}

std::optional<Operand> Importer::Read(const Reference& reference) {
  if (reference.variable == kNone) return std::nullopt;
  const int tensor = model_.variables[reference.variable].tensor;
  return tensor == kNone ? variables_[reference.variable] : Load(tensor);
}

std::vector<Attribute> Importer::ResolveAttributes(const StoredNode& node) const {
  std::vector<Attribute> resolved;
  for (const Attribute& attribute : node.attributes) {
    const Attribute* source = &attribute;
    if (!attribute.reference.empty()) {
      if (callers_.empty()) Reject("'{}' refers to a caller, outside any function", attribute.name);
      const Caller& caller = callers_.back();
      source = FindAttribute(caller.attributes, attribute.reference);
      if (source == nullptr) {
        source = FindAttribute(model_.graphs[caller.function].defaults, attribute.reference);
      }
    }
    if (source != nullptr) resolved.emplace_back(*source).name = attribute.name;
  }
  return resolved;
}

}  // namespace snugfit::onnx
