#pragma once

#include "graph/graph.h"

namespace snugfit {

enum class ReduceKind : uint8_t { kSum, kMean };

namespace op {

// Reduces the axes from `first` up to `last`, and keeps them with size 1.
struct Reduce {
  ReduceKind kind = ReduceKind::kSum;
  int first = 0;
  int last = 0;  // exclusive

  std::string Name() const;
  Types Infer(const Types& inputs) const;
};

}  // namespace op

// Axes may be negative, repeated and in any order. None returns `x`.
Value Reduce(ReduceKind kind, Value x, const std::vector<int64_t>& axes, bool keep_axes);
Value ReduceAll(ReduceKind kind, Value x);  // to a scalar
// Undoes a broadcast from `shape`, which has the rank of `x`.
Value SumTo(Value x, const Shape& shape);

}  // namespace snugfit
