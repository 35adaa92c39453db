#pragma once

#include <vector>

#include "graph/op.h"

namespace snugfit {

// Building blocks of shape rules. Each rejects with what it found and what it needed.

void RequireInputs(const Types& inputs, size_t least, size_t most);
void RequireFloat(const Types& inputs);
void RequireOneRank(const Types& inputs);
void RequireType(const TensorType& found, const TensorType& needed, std::string_view what);
void RequireRankAtLeast(const TensorType& type, int rank);

// Element types that an operator computes in. None has float16.
enum class Domain : uint8_t { kFloats, kIntegers, kNumbers, kNumbersAndBool, kBits };

// The inputs have one element type, which is in `domain`.
void RequireDomain(const Types& inputs, Domain domain);

// Counts a negative axis from the end.
int NormalizeAxis(int64_t axis, int rank);

// NumPy's rule.
Shape BroadcastShapes(const Shape& a, const Shape& b);

}  // namespace snugfit
