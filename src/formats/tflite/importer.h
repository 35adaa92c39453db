#pragma once

#include <functional>
#include <map>

#include "formats/tflite/flat_model.h"
#include "graph/graph.h"

namespace snugfit::tflite {

// What to add to the numbers of a file's tensors and operators, where several files make one graph.
struct Numbering {
  int first_tensor = 0;
  int first_operator = 0;
};

class Frame;

// Adds the operators of one file to a graph. Control flow is decided as it goes, so the branch
// that is taken and each turn of a loop become plain nodes.
class Importer {
 public:
  using Evaluate = std::function<Array(Value)>;

  Importer(const FlatModel& model, Graph& graph, const Evaluate& evaluate, Numbering numbering)
      : model_(model), graph_(graph), evaluate_(evaluate), numbering_(numbering) {}

  // Inlines a subgraph, and returns its outputs.
  Values Call(int64_t subgraph, const Values& arguments);
  // The elements of a value that decides a shape or a branch.
  Array Evaluated(Value value) const;
  // The value of a tensor that no operator has written: a constant, or a variable's zeros.
  Value InitialValue(const Subgraph& subgraph, int index);

  const FlatModel& model() const { return model_; }
  Graph& graph() const { return graph_; }

 private:
  static constexpr int kMaxDepth = 64;
  static constexpr int64_t kMaxOperators = Graph::kMaxNodes;

  void Lower(Frame& frame, int index);

  const FlatModel& model_;
  Graph& graph_;
  const Evaluate& evaluate_;
  Numbering numbering_;
  std::map<int, Value> constants_;  // by number, so that every call of a subgraph shares them
  int depth_ = 0;
  int64_t operators_done_ = 0;
};

// The tensors of one call of a subgraph.
class Frame {
 public:
  Frame(Importer& importer, const Subgraph& subgraph) : importer_(importer), subgraph_(subgraph) {}

  Importer& importer() const { return importer_; }
  const Subgraph& subgraph() const { return subgraph_; }

  bool Has(int index) const { return values_.contains(index); }
  Value Get(int index);
  // Rejects a value whose element type is not the tensor's.
  void Set(int index, Value value);

 private:
  Importer& importer_;
  const Subgraph& subgraph_;
  std::map<int, Value> values_;
};

}  // namespace snugfit::tflite
