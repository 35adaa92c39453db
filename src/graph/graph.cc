#include "graph/graph.h"

#include "base/fail.h"

namespace snugfit {

int NodeOrigin::ReaderOf(TensorId parameter) const {
  for (const auto& [id, reader] : fused_readers) {
    if (id == parameter) return reader;
  }
  return index;
}

TensorType Value::type() const { return graph_->tensors[id_].type; }
DType Value::dtype() const { return graph_->tensors[id_].type.dtype; }
Shape Value::shape() const { return graph_->tensors[id_].type.shape; }
int Value::rank() const { return graph_->tensors[id_].type.rank(); }

int64_t Value::dim(int axis) const {
  if (axis < -rank() || axis >= rank()) Reject("{} has no axis {}", ToString(type()), axis);
  return graph_->tensors[id_].type.shape[axis < 0 ? axis + rank() : axis];
}

Value Value::operand(int index) const {
  return {*graph_, graph_->nodes[graph_->tensors[id_].producer].inputs[index]};
}

Value Graph::AddTensor(Tensor tensor) {
  if (tensor.type.rank() > kMaxRank) {
    Reject("a tensor has {} axes; the limit is {}", tensor.type.rank(), kMaxRank);
  }
  if (tensor.type.elements() > kMaxTensorElements) {
    Reject("{} is too large; the limit is 2^40 elements", ToString(tensor.type));
  }
  tensors.push_back(std::move(tensor));
  return value(static_cast<TensorId>(tensors.size() - 1));
}

Value Graph::AddInput(std::string name, TensorType type, TensorKind kind) {
  const Value input = AddTensor({std::move(name), std::move(type), kind});
  inputs.push_back(input.id());
  return input;
}

Value Graph::AddParameter(Parameter parameter) {
  if (parameter.bytes->size() != parameter.stored.bytes()) {
    Reject("constant '{}' is {}, which takes {} bytes, but it has {}", parameter.name,
           ToString(parameter.stored), parameter.stored.bytes(), parameter.bytes->size());
  }
  Tensor tensor{parameter.name, parameter.stored, TensorKind::kConstant, Role::kTrainable};
  tensor.parameter = std::move(parameter);
  return AddTensor(std::move(tensor));
}

Value Graph::AddConstant(const Array& array) {
  return AddParameter(
      {"constant", array.type(), OwnBytes({array.bytes().begin(), array.bytes().end()})});
}

Values Graph::Apply(const Op& op, const Values& operands) {
  if (std::ssize(nodes) >= kMaxNodes) Reject("the graph has more than {} nodes", kMaxNodes);
  Node node{op, {}, {}, current_origin};
  Types types;
  for (const Value& operand : operands) {
    node.inputs.push_back(operand.id());
    types.push_back(operand.type());
  }
  try {
    for (TensorType& type : op.Infer(types)) {
      Tensor tensor{"", std::move(type), TensorKind::kComputed, current_role};
      tensor.producer = static_cast<int>(nodes.size());
      node.outputs.push_back(AddTensor(std::move(tensor)).id());
    }
  } catch (const Error& error) {
    Fail(error.code(), "{}: {}", Describe(op, current_origin), error.what());
  }
  nodes.push_back(std::move(node));
  return values(nodes.back().outputs);
}

Values Graph::values(const std::vector<TensorId>& ids) {
  Values result;
  result.reserve(ids.size());
  for (const TensorId id : ids) result.push_back(value(id));
  return result;
}

std::vector<std::vector<int>> Graph::Readers() const {
  std::vector<std::vector<int>> readers(tensors.size());
  for (int index = 0; index < std::ssize(nodes); ++index) {
    for (const TensorId input : nodes[index].inputs) readers[input].push_back(index);
  }
  return readers;
}

std::vector<bool> DependsOnInputs(const Graph& graph) {
  std::vector<bool> depends(graph.tensors.size());
  for (const TensorId id : graph.inputs) depends[id] = graph.tensors[id].kind == TensorKind::kInput;
  for (const Node& node : graph.nodes) {
    const bool any = std::ranges::any_of(node.inputs, [&](TensorId id) { return depends[id]; });
    for (const TensorId id : node.outputs) depends[id] = any;
  }
  return depends;
}

std::string Describe(const Op& op, const NodeOrigin& origin) {
  if (origin.index < 0) return op.Name();
  return Format("{} (node {}, '{}')", op.Name(), origin.index, origin.name);
}

std::optional<Array> ReadConstant(const Tensor& tensor) {
  if (!tensor.parameter || !tensor.parameter->encoding.permutation.empty()) return std::nullopt;
  Array array = Array::Zeros({tensor.parameter->stored.dtype, tensor.type.shape});
  tensor.parameter->bytes->Read(0, array.bytes());
  return array.dtype() == tensor.type.dtype ? array : array.Cast(tensor.type.dtype);
}

Value StoredForm(Value value) {
  const Graph& graph = value.graph();
  while (graph.tensors[value.id()].producer >= 0 &&
         graph.nodes[graph.tensors[value.id()].producer].inputs.size() == 1) {
    value = value.operand(0);
  }
  return value;
}

void MarkWeight(Value value, WeightKind kind) {
  if (auto& parameter = value.graph().tensors[StoredForm(value).id()].parameter)
    parameter->kind = kind;
}

}  // namespace snugfit
