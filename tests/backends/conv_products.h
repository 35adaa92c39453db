#pragma once

#include <cmath>

#include "graph/ops/conv.h"
#include "support/test_graph.h"

// A convolution's three products, each as a graph of its own, for testing their algorithms.

namespace snugfit {

// The CPU, noting which algorithms it takes.
class WatchedBackend : public Backend {
 public:
  explicit WatchedBackend(Precision precision) : precision_(precision) {}

  Program Lower(const Graph& graph, const LowerOptions& options) const override {
    Program program = CpuBackend().Lower(graph, {options.threads, 1, precision_});
    names_.clear();
    for (const Step& step : program.steps) names_ += step.task->name + "\n";
    return program;
  }

  bool Used(std::string_view algorithm) const { return names_.contains(algorithm); }

 private:
  Precision precision_;
  mutable std::string names_;
};

// The largest difference, relative to the largest element. A NaN counts as no match at all.
inline double Distance(const Array& found, const std::vector<double>& expected) {
  const std::vector<double> values = found.ToVector<double>();
  double difference = 0;
  double largest = 0;
  for (size_t i = 0; i < expected.size(); ++i) {
    if (std::isnan(values.at(i))) return INFINITY;
    difference = std::max(difference, std::abs(values[i] - expected[i]));
    largest = std::max(largest, std::abs(expected[i]));
  }
  return difference == 0 ? 0 : difference / largest;
}

struct Layer {
  Shape x;
  int64_t outputs;
  op::Conv conv;

  Shape Weights() const {
    return {outputs, conv.window[0].size, conv.window[1].size, x.back() / conv.groups};
  }
  Shape Y() const {
    Shape shape = SlideWindow(conv.window, {DType::kFloat32, x});
    shape.back() = outputs;
    return shape;
  }
};

using Product = std::vector<Value> (*)(TestGraph&, const Layer&);

inline std::vector<Value> Forward(TestGraph& g, const Layer& layer) {
  return g.graph.Apply(layer.conv,
                       {g.Input(layer.x), g.Input(layer.Weights()), g.Input({layer.outputs})});
}

inline std::vector<Value> InputGradient(TestGraph& g, const Layer& layer) {
  return g.graph.Apply(op::ConvInputGrad{layer.conv, {layer.x[1], layer.x[2]}},
                       {g.Input(layer.Y()), g.Input(layer.Weights())});
}

inline std::vector<Value> WeightGradient(TestGraph& g, const Layer& layer) {
  return g.graph.Apply(op::ConvWeightGrad{layer.conv, /*with_bias=*/true},
                       {g.Input(layer.x), g.Input(layer.Y())});
}

inline void Build(TestGraph& g, Product product, const Layer& layer) {
  for (const Value output : product(g, layer)) g.graph.outputs.push_back(output.id());
}

}  // namespace snugfit
