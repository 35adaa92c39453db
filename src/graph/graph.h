#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "graph/op.h"
#include "graph/parameter.h"
#include "snugfit/role.h"

namespace snugfit {

using TensorId = int;

enum class TensorKind : uint8_t {
  kComputed,
  kInput,      // fed for each micro-batch
  kSetting,    // fed once a step, like the learning rate
  kConstant,   // a parameter that never changes
  kTrainable,  // a parameter that an update changes
  kState,      // starts as zeros and lasts across steps
};

struct Tensor {
  std::string name;  // empty for most computed ones, which go by their node's origin
  TensorType type;
  TensorKind kind = TensorKind::kComputed;
  Role role = Role::kActivation;
  std::optional<Parameter> parameter;
  int producer = -1;  // an index into Graph::nodes
};

// The node of the model file that a node comes from, or computes a gradient for.
struct NodeOrigin {
  int index = -1;
  std::string name;
  // Where several were fused: for a parameter that another of them reads, that node's index.
  std::vector<std::pair<TensorId, int>> fused_readers;

  // The node of the file that reads this parameter of the node.
  int ReaderOf(TensorId parameter) const;
};

struct Node {
  Op op;
  std::vector<TensorId> inputs;
  std::vector<TensorId> outputs;
  NodeOrigin origin;
};

class Graph;

// A tensor together with its graph, so that nodes can be written as expressions. It returns copies,
// since adding a node moves the graph's tensors.
class Value {
 public:
  Value(Graph& graph, TensorId id) : graph_(&graph), id_(id) {}

  Graph& graph() const { return *graph_; }
  TensorId id() const { return id_; }
  TensorType type() const;
  DType dtype() const;
  Shape shape() const;
  int rank() const;
  int64_t dim(int axis) const;  // negative axes count from the end

  // The attributes of the node that computes this value, or null if that is not a T.
  template <class T>
  const T* ProducedBy() const;
  // An input of that node.
  Value operand(int index) const;

  bool operator==(const Value&) const = default;

 private:
  Graph* graph_;
  TensorId id_;
};

using Values = std::vector<Value>;

// Nodes in an order in which they can run. Every shape is known.
class Graph {
 public:
  static constexpr int kMaxRank = 12;
  static constexpr int64_t kMaxTensorElements = int64_t{1} << 40;
  static constexpr int kMaxNodes = 1'000'000;

  Value AddTensor(Tensor tensor);
  Value AddInput(std::string name, TensorType type, TensorKind kind = TensorKind::kInput);
  // Throws unless the parameter has as many bytes as its stored type needs.
  Value AddParameter(Parameter parameter);
  Value AddConstant(const Array& array);

  // Checks the inputs, and names the node in what it throws.
  Values Apply(const Op& op, const Values& inputs);
  Value ApplyOne(const Op& op, const Values& inputs) { return Apply(op, inputs)[0]; }

  Value value(TensorId id) { return {*this, id}; }
  Values values(const std::vector<TensorId>& ids);
  // For each tensor, the nodes that read it; a node that reads it twice is listed twice.
  std::vector<std::vector<int>> Readers() const;

  std::vector<Tensor> tensors;
  std::vector<Node> nodes;
  std::vector<TensorId> inputs;
  std::vector<TensorId> outputs;

  // What Apply() gives to new nodes and to their outputs.
  NodeOrigin current_origin;
  Role current_role = Role::kActivation;
};

// For each tensor, whether it can differ from sample to sample.
std::vector<bool> DependsOnInputs(const Graph& graph);

// "conv (node 3, 'block1/conv')", for messages.
std::string Describe(const Op& op, const NodeOrigin& origin);

// A constant's elements in their stored order, cast to the type of the tensor. Empty for a value
// that is not a constant, or whose encoding transposes it.
std::optional<Array> ReadConstant(const Tensor& tensor);

// Looks back through the casts and reshapes that lie between the file and a layer.
Value StoredForm(Value value);

// Says that `value` is a weight, where the operator that reads it does not tell: the scale of a
// batch normalisation is only the operand of a multiplication. Ignored unless it is a constant.
void MarkWeight(Value value, WeightKind kind);

template <class T>
const T* Value::ProducedBy() const {
  const int producer = graph_->tensors[id_].producer;
  return producer < 0 ? nullptr : graph_->nodes[producer].op.As<T>();
}

}  // namespace snugfit
