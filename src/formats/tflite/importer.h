#pragma once

#include <functional>
#include <map>
#include <set>

#include "formats/tflite/flat_model.h"
#include "formats/tflite/tflite_file.h"
#include "graph/graph.h"

namespace snugfit::tflite {

// The element type that holds a tensor in the graph: float32 for complex numbers, and int32 for the
// handle of a variable.
DType CarrierOf(const fb::Tensor& tensor);

// The variables that operators reach by handle, during one call of the model.
struct Resources {
  std::map<std::pair<std::string, std::string>, int32_t> numbers;  // by container and name
  std::map<int64_t, Value> values;
  std::set<int> initializers_done;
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
  // Constants and variable tensors outlast a call of their subgraph. A variable starts as zeros.
  Value Lasting(const Subgraph& subgraph, int index);
  void SetLasting(const Subgraph& subgraph, int index, Value value);

  const FlatModel& model() const { return model_; }
  Graph& graph() const { return graph_; }
  // The number by which parameters and quantisations refer to a tensor.
  int OriginOf(const Subgraph& subgraph, int index) const {
    return numbering_.first_tensor + subgraph.first_tensor + index;
  }
  Resources& resources() { return resources_; }

 private:
  static constexpr int kMaxDepth = 64;
  static constexpr int64_t kMaxOperators = Graph::kMaxNodes;

  void Lower(Frame& frame, int index);
  Value InitialValue(const fb::Tensor& tensor, int origin);

  const FlatModel& model_;
  Graph& graph_;
  const Evaluate& evaluate_;
  Numbering numbering_;
  std::map<int, Value> lasting_;  // by tensor number
  Resources resources_;
  int depth_ = 0;
  int64_t operators_done_ = 0;
};

// The tensors of one call of a subgraph.
class Frame {
 public:
  Frame(Importer& importer, const Subgraph& subgraph) : importer_(importer), subgraph_(subgraph) {}

  Importer& importer() const { return importer_; }
  const Subgraph& subgraph() const { return subgraph_; }

  // In the tensor's own type.
  Value Get(int index);
  // Floats are quantised for a tensor that is. Rejects any other type that is not the tensor's.
  void Set(int index, Value value);

  // These two leave a value alone unless the tensor is quantised.
  Value ToStored(int index, Value reals) const;
  Value ToReals(int index, Value stored) const;

 private:
  Importer& importer_;
  const Subgraph& subgraph_;
  std::map<int, Value> values_;
};

}  // namespace snugfit::tflite
