#pragma once

#include <optional>

#include "graph/graph.h"

namespace snugfit {

// What a gradient rule sees of its node. It builds nodes for the inputs that are wanted, and
// leaves out one whose gradient is zero.
struct Backward {
  Graph& graph;
  Values inputs;
  Values outputs;
  Value dy;  // of the first output, the only one that may carry a gradient
  std::vector<bool> wanted;
  std::vector<std::optional<Value>> gradients;

  bool Wants(size_t index) const { return index < wanted.size() && wanted[index]; }
  void Give(size_t index, Value gradient) { gradients[index] = gradient; }
  // Takes the gradients of the first inputs, in order, and gives those that are wanted.
  void GiveWanted(const Values& of_inputs);
  // For a small stand-in that lets a large forward tensor go.
  Value Save(const Op& op, const Values& operands);
};

using GradientRules = RuleTable<void, Backward>;

// One for each file in this folder.
void AddWindowGradients(GradientRules& rules);
void AddElementwiseGradients(GradientRules& rules);
void AddIndexingGradients(GradientRules& rules);
void AddMatrixGradients(GradientRules& rules);
void AddMovementGradients(GradientRules& rules);
void AddReduceGradients(GradientRules& rules);

const GradientRules& AllGradientRules();

}  // namespace snugfit
