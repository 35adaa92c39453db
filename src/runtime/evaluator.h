#pragma once

#include <map>
#include <unordered_map>

#include "graph/graph.h"

namespace snugfit {

// A value that depends on the inputs, and on whose elements the graph's structure rests.
struct Guard {
  TensorId tensor;
  Array value;
};

// Computes the values that an importer needs for shapes and branches, while the graph is still
// being built. What depends on the inputs' data becomes a guard: the graph is right for any inputs
// that give its guards the same values.
class Evaluator {
 public:
  // The inputs whose data is at hand, by position.
  explicit Evaluator(std::map<int, ArrayView> inputs) : inputs_(std::move(inputs)) {}

  Array Evaluate(Value value);
  const std::vector<Guard>& guards() const { return guards_; }
  // Whether it was asked for a value that needs data which is not at hand.
  bool lacked_data() const { return lacked_data_; }

 private:
  struct Known {
    Array array;
    bool depends_on_inputs;
  };

  void Compute(const Graph& graph, TensorId id);
  void AdmitInput(const Graph& graph, TensorId id);

  std::map<int, ArrayView> inputs_;
  std::unordered_map<TensorId, Known> known_;
  std::vector<Guard> guards_;
  bool lacked_data_ = false;
};

}  // namespace snugfit
