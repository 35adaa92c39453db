#pragma once

#include <optional>

#include "base/function_ref.h"
#include "graph/graph.h"

// An If whose condition differs from sample to sample. A run decides it and takes one branch. A
// batch cannot, so for training both branches are computed and each sample picks its result.

namespace snugfit {

// Empty if the condition depends on data that is not at hand.
std::optional<bool> Decide(Value condition, FunctionRef<Array(Value)> evaluate);

Values PickBranch(Value condition, const Values& if_true, const Values& if_false);

}  // namespace snugfit
