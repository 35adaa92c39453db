#pragma once

#include "backends/layout.h"
#include "graph/graph.h"

// Between a parameter's stored bytes and its buffer in the arena, through its encoding and layout.
// Both ways go a few kilobytes at a time, so there is never a second copy of a weight.

namespace snugfit {

// Zeroes the padding too. A tensor that has no parameter becomes all zeros.
void LoadParameter(const Tensor& tensor, const Layout& layout, std::byte* buffer);

// The stored form of what the buffer holds at the time of each read. A read throws if it meets a
// value that is not finite, or that the stored type cannot hold.
SharedBytes StoredForm(const Tensor& tensor, const Layout& layout, const std::byte* buffer);

}  // namespace snugfit
