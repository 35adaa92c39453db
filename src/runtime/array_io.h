#pragma once

#include "runtime/executor.h"

namespace snugfit {

// Runs a plan once on arrays that hold its whole batch. `outputs` have their types already, and so
// have `more_outputs`, which follow them.
void RunOnArrays(Executor& executor, std::span<const ArrayView> inputs, std::span<Array> outputs,
                 std::span<Array> more_outputs = {});

// Compiles and runs a graph on the CPU, all for this one call.
std::vector<Array> RunOnce(const Graph& graph, std::span<const ArrayView> inputs, int threads = 1);

}  // namespace snugfit
