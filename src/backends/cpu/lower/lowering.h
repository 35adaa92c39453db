#pragma once

#include "backends/backend.h"

namespace snugfit::cpu {

class Lowering;
using LoweringRules = RuleTable<void, Lowering>;

// Task::work for each element that a kernel with little arithmetic reads or writes.
inline constexpr double kWorkPerElement = 4;
// And for each that it rounds to bfloat16.
inline constexpr double kWorkPerRounding = 8;

// Walks a graph and has a rule turn each node into steps. This is what the rules see.
class Lowering {
 public:
  Lowering(const Graph& graph, const LowerOptions& options);
  Program Run(const LoweringRules& rules) &&;

  const Graph& graph() const { return graph_; }
  const LowerOptions& options() const { return options_; }
  const Node& node() const { return *node_; }
  const TensorType& type(TensorId id) const { return graph_.tensors[id].type; }
  const TensorType& input_type(size_t index) const { return type(node_->inputs[index]); }
  const TensorType& output_type(size_t index = 0) const { return type(node_->outputs[index]); }

  // The tensor in `layout`. A parameter takes the layout that is first asked of it; for any other
  // request a step converts it.
  Operand Read(TensorId id, const Layout& layout = {});
  Operand Input(size_t index, const Layout& layout = {}) {
    return Read(node_->inputs[index], layout);
  }
  // The layout that a tensor has, if it has been given one; else dense.
  Layout LayoutOf(TensorId id) const;
  // A new buffer for a tensor.
  BufferId Write(TensorId id, const Layout& layout = {});
  // Another form of a tensor, which `convert` makes from the dense one. Those who ask for the same
  // layout get one buffer if they all say that it may be `shared`.
  Operand ReadForm(TensorId id, const Layout& layout, Task convert, bool shared);
  // Makes the node's output a view of its first input, from `offset` bytes on.
  void EmitView(int64_t offset, const Layout& layout = {});

  // Names the task after the node, and estimates its work from its operands, unless it says.
  void Emit(Task task, std::vector<Operand> inputs, std::vector<BufferId> outputs);
  // With all the node's inputs and outputs, dense.
  void Emit(Task task);

  // For fusion.
  // Whether a step emitted now could read the tensor.
  bool IsAvailable(TensorId id) const;
  // The node that reads a tensor which nothing else reads, the graph's caller included.
  const Node* SoleReader(TensorId id) const;
  // A reader of the tensor that is a T, matches, and is still to be lowered.
  template <class T, class Predicate = bool (*)(const T&)>
  const Node* FindReader(TensorId id, Predicate matches = [](const T&) { return true; }) const {
    for (const int reader : readers_[id]) {
      const T* op = graph_.nodes[reader].op.As<T>();
      if (op != nullptr && !absorbed_[reader] && matches(*op)) return &graph_.nodes[reader];
    }
    return nullptr;
  }
  // The current step does the work of `node`, which is therefore skipped.
  void Absorb(const Node& node) { absorbed_[&node - graph_.nodes.data()] = true; }

  // Has the step that computes `id` sum it over micro-batches, if that step can.
  bool AccumulateInPlace(TensorId id);
  BufferId WriteAccumulator(TensorId id, const Layout& layout);

 private:
  BufferId AddBuffer(TensorId id, const Layout& layout, TensorKind kind);
  std::optional<Operand> FindConversion(TensorId id, const Layout& layout) const;
  Operand Convert(TensorId id, const Operand& from, const Layout& layout);

  const Graph& graph_;
  LowerOptions options_;
  std::vector<std::vector<int>> readers_;
  std::vector<bool> is_output_;
  std::vector<bool> absorbed_;
  std::vector<int> step_of_buffer_;
  std::vector<std::vector<BufferId>> conversions_;  // by tensor
  const Node* node_ = nullptr;
  Program program_;
};

}  // namespace snugfit::cpu
