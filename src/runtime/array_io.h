#pragma once

#include "runtime/executor.h"

namespace snugfit {

// Runs a plan once on memory that holds its whole batch. The graph's outputs are `outputs`, then
// `guards`, and perhaps more. If a guard has another value, it returns false and fetches nothing.
bool RunOnMemory(Executor& executor, std::span<const ArrayView> inputs,
                 std::span<const std::span<std::byte>> outputs, std::span<const Array> guards = {});

// `outputs` have their types already.
void RunOnArrays(Executor& executor, std::span<const ArrayView> inputs, std::span<Array> outputs);

// Compiles and runs a graph on the CPU, all for this one call.
std::vector<Array> RunOnce(const Graph& graph, std::span<const ArrayView> inputs, int threads = 1);

}  // namespace snugfit
