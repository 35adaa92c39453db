#pragma once

#include "runtime/executor.h"

namespace snugfit {

// Runs a graph once on arrays of exactly its input types. `outputs` have its output types already,
// and so have `more_outputs`, which follow them.
void RunOnArrays(Executor& executor, std::span<const ArrayView> inputs, std::span<Array> outputs,
                 std::span<Array> more_outputs = {});

// Compiles and runs a graph on the CPU, all for this one call.
std::vector<Array> RunOnce(const Graph& graph, std::span<const ArrayView> inputs, int threads = 1);

}  // namespace snugfit
