#pragma once

#include <functional>
#include <random>

#include "backends/cpu/cpu_backend.h"
#include "graph/graph.h"

namespace snugfit {

// A graph under construction, with seeded random data for its inputs and weights.
class TestGraph {
 public:
  struct Spread {
    double low = -1;
    double high = 1;
    DType dtype = DType::kFloat32;  // an integer takes whole values from low to high
  };

  explicit TestGraph(uint32_t seed = 0) : random_(seed) {}
  TestGraph(const TestGraph&) = delete;

  Value Input(const Array& array);
  Value Input(const Shape& shape, const Spread& spread) { return Input(Draw(shape, spread)); }
  Value Input(const Shape& shape) { return Input(shape, {}); }
  // Trainable.
  Value Weights(const Shape& shape, const Spread& spread);
  Value Weights(const Shape& shape) { return Weights(shape, {}); }
  Value Constant(const Shape& shape, const Spread& spread) {
    return graph.AddConstant(Draw(shape, spread));
  }

  Array Draw(const Shape& shape, const Spread& spread);
  int64_t Between(int64_t least, int64_t most);
  bool Flip() { return Between(0, 1) == 1; }

  // The elements of `output`, computed on the CPU.
  Array Run(Value output) const;
  std::vector<double> Numbers(Value output) const { return Run(output).ToVector<double>(); }

  Graph graph;
  std::vector<Array> inputs;

 private:
  std::mt19937 random_;
};

// Builds a graph and gives its output.
using Recipe = std::function<Value(TestGraph&)>;

// On the CPU, in an arena that starts full of NaN, so that a read of stale bytes shows.
std::vector<Array> RunGraph(const Graph& graph, const std::vector<Array>& inputs, int threads = 1,
                            const Backend& backend = CpuBackend());

// The names of the nodes, in order and with commas between, leaving out reshapes.
std::string Operators(const Graph& graph);

// Calls `action` with each instruction set of this CPU in use, and names it in failures.
void ForEachVectorUnit(const std::function<void()>& action);

}  // namespace snugfit
