#pragma once

#include "api/sample_io.h"

namespace snugfit {

// For each of `trainables`, 1 / max(1, RMS of its layer's input), measured on `count` samples of
// `stream`. Adam moves every weight by about the learning rate, so without this a first layer that
// is fed raw pixels would change its outputs a hundred times faster than the others do theirs.
// `graph` is the one that the executor's plan was made from.
std::vector<float> MeasureStepScales(const Graph& graph, const std::vector<TensorId>& trainables,
                                     const Objective& objective, const BatchSplit& split,
                                     Executor& executor, const SampleStream& stream, int64_t count);

}  // namespace snugfit
