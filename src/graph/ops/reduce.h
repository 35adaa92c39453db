#pragma once

#include "graph/graph.h"

namespace snugfit {

// For float32, float64 and integers, whose mean rounds toward zero. Of bools, kMax is "any" and
// kMin is "all". An empty axis gives the identity: 0, 1, or the type's lowest or highest value.
enum class ReduceKind : uint8_t { kSum, kMean, kMax, kMin, kProd };

namespace op {

// Reduces the axes from `first` up to `last`, and keeps them with size 1.
struct Reduce {
  ReduceKind kind = ReduceKind::kSum;
  int first = 0;
  int last = 0;  // exclusive

  std::string Name() const;
  Types Infer(const Types& inputs) const;
};

// Running sums along an axis.
struct CumSum {
  int axis = 0;
  bool exclusive = false;  // an element is left out of its own sum
  bool reverse = false;    // from the end

  std::string Name() const { return "cumulative sum"; }
  Types Infer(const Types& inputs) const;
};

}  // namespace op

// Axes may be negative, repeated and in any order. None returns `x`.
Value Reduce(ReduceKind kind, Value x, const std::vector<int64_t>& axes, bool keep_axes);
Value ReduceAll(ReduceKind kind, Value x);  // to a scalar
// Undoes a broadcast from `shape`, which has the rank of `x`.
Value SumTo(Value x, const Shape& shape);
Value CumSum(Value x, int64_t axis, bool exclusive = false, bool reverse = false);

}  // namespace snugfit
