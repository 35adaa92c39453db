#pragma once

#include <functional>
#include <span>

#include "train/lora.h"

namespace snugfit {

// For each adapter, W + B A as its file stores W. It is worked out as it is read, from the file's W
// and the float32 bytes that `factor_bytes` gives.
std::vector<SharedBytes> MergeAdapters(const Graph& graph, std::span<const Adapter> adapters,
                                       const std::function<SharedBytes(TensorId)>& factor_bytes);

// The memory that those take together: the factors of one adapter.
int64_t MergeBytes(const Graph& graph, std::span<const Adapter> adapters);

}  // namespace snugfit
