#pragma once

#include <variant>

#include "formats/model_file.h"
#include "formats/onnx/model.h"

namespace snugfit::onnx {

class QuantizedIndex;

// What a variable holds. A sequence exists only during import, as the list of its tensors.
using Sequence = Values;
using Operand = std::variant<Value, Sequence>;
using Operands = std::vector<Operand>;

// Rejects a sequence.
Value AsTensor(const Operand& operand);

// Float16 is a way to store: it is computed as float32.
DType ComputedType(DType stored);
// Likewise, from ONNX's number for the type. Rejects one that snugfit lacks.
DType ComputedType(int64_t code);

// Adds a model's nodes to a graph. Subgraphs and functions are inlined.
class Importer {
 public:
  Importer(const Model& model, const QuantizedIndex& quantized, const ImportRequest& request,
           Graph& graph);

  const Model& model() const { return model_; }
  const QuantizedIndex& quantized() const { return quantized_; }
  Graph& graph() const { return graph_; }

  // Lowers one of Model::graphs and returns its outputs. `inputs` are those it has no initializer
  // for; a function's may be left out.
  Operands Inline(int graph, const std::vector<std::optional<Operand>>& inputs);

  // The elements of a value that decides a shape or a branch.
  Array Evaluate(Value value) const;
  // One of Model::tensors. Each becomes a parameter once, when it is first needed.
  Value Load(int tensor);
  // An input of any node, once what makes it has been lowered.
  Value TensorAt(Use use);

 private:
  // A call of a function that is being inlined.
  struct Caller {
    int node = kNone;
    int function = kNone;
    std::vector<Attribute> attributes;
  };

  void Lower(int node);
  Operands Dispatch(int node, std::vector<std::optional<Operand>> inputs);
  std::optional<Operand> Read(const Reference& reference);
  std::vector<Attribute> ResolveAttributes(const StoredNode& node) const;

  const Model& model_;
  const QuantizedIndex& quantized_;
  const ImportRequest& request_;
  Graph& graph_;
  std::vector<std::optional<Operand>> variables_;
  std::vector<std::optional<Value>> tensors_;
  std::vector<Caller> callers_;
  int depth_ = 0;
  int64_t work_ = 0;  // nodes and subgraphs so far, which need not add to the graph
};

}  // namespace snugfit::onnx
