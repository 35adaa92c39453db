#pragma once

#include <gtest/gtest.h>

#include <memory>

#include "support/reference.h"
#include "support/test_graph.h"

namespace snugfit {

// Knows a graph's right output, from the reference loops, and its right gradients, from finite
// differences of those. The incoming gradient is random, since all ones would hide a lost factor.
//
// A gradient is checked along random directions in which every element moves. In double
// precision that shows a single wrong element among many thousands. Data that lands next to a kink
// is drawn again.
class Oracle {
 public:
  explicit Oracle(const Recipe& recipe, uint32_t seed = 0);

  const Graph& graph() const { return test_->graph; }
  const std::vector<Array>& inputs() const { return test_->inputs; }

  // Runs the graph, or a rewrite of it, forward alone and then with its gradients.
  testing::AssertionResult Accepts(const Graph& graph, int threads = 1) const;
  // Compares the graph for a batch of different samples with the graph for each.
  testing::AssertionResult AcceptsBatched(const Graph& graph) const;

 private:
  struct Probe {
    TensorId source;
    std::vector<double> direction;
    double slope;  // of the output times the incoming gradient
  };

  bool Draw(const Recipe& recipe);
  bool AddProbe(TensorId source, std::map<TensorId, reference::Reals> known);
  testing::AssertionResult AcceptsGradient(const Probe& probe, const Array& gradient) const;

  uint32_t seed_;
  std::unique_ptr<TestGraph> test_;
  reference::Reals output_;
  Array incoming_;
  std::vector<Probe> probes_;
};

}  // namespace snugfit
