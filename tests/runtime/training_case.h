#pragma once

#include "runtime/compiler.h"
#include "runtime/recompute.h"
#include "support/test_graph.h"

namespace snugfit {

// A network on one sample, which SGD with momentum trains to shrink its output on made-up samples.
class TrainingCase {
 public:
  explicit TrainingCase(const Recipe& recipe, uint32_t seed = 0);

  // The graph of a whole step.
  Graph Build(int64_t micro_batch) const;
  CompileRequest Request(int64_t batch, int threads = 1) const;

  // A plan for each rung of recomputation, starting with none.
  std::vector<Plan> Ladder(const BatchSplit& split, Planner planner = Planner::kFirstFit) const;
  Plan PlanFor(const BatchSplit& split, Planner planner = Planner::kFirstFit) const;

  // How far each weight moves in a full batch and then a short one. Before each, all of the arena
  // that need not last is NaN.
  std::vector<double> Train(const Plan& plan) const;

 private:
  std::vector<Plan> Descend(const BatchSplit& split, Planner planner, bool recomputes) const;

  Graph graph_;
  std::vector<TensorId> trainables_;
};

// A 3x3 or 1x1 convolution with a bias, which keeps the size of the image.
Value SameConv(TestGraph& g, Value x, int64_t channels, int64_t size = 3);

}  // namespace snugfit
