#pragma once

#include "graph/graph.h"

// Operators that pick or place elements of any type by indices known only at run time. A negative
// index counts from the end. One out of range is an error at run time.

namespace snugfit {

// How an update meets the element that is there. Updates apply in order, so of several that
// replace one element the last wins.
enum class ScatterMode : uint8_t { kReplace, kAdd, kMul, kMin, kMax };

namespace op {

// (x [B..., P..., N, S...], int32 or int64 indices [B..., I...]) -> [B..., P..., I..., S...], where
// N is `axis` and B are the first `batch_axes` axes.
struct Gather {
  int axis = 0;
  int batch_axes = 0;

  std::string Name() const { return "gather"; }
  Types Infer(const Types& inputs) const;
};

// (base, indices, updates) -> the base, updated where `gather` would have read the updates from.
struct Scatter {
  Gather gather;
  ScatterMode mode = ScatterMode::kReplace;

  std::string Name() const { return "scatter"; }
  Types Infer(const Types& inputs) const;
};

// int64 coordinates [..., K] in a tensor of K `sizes` -> int64 row-major positions [...].
struct FlatIndex {
  Shape sizes;

  std::string Name() const { return "flat index"; }
  Types Infer(const Types& inputs) const;
};

}  // namespace op

// Indices may have any integer type, and axes may be negative.

// A negative `batch_axes` counts from the rank of the indices.
Value Gather(Value x, Value indices, int64_t axis, int64_t batch_axes = 0);
Value Scatter(Value base, Value indices, Value updates, int64_t axis, ScatterMode mode,
              int64_t batch_axes = 0);

// An index for each element: with axis 1, y[i, j, k] = x[i, indices[i, j, k], k]. On its other
// axes, `indices` may be smaller than `x`.
Value GatherElements(Value x, Value indices, int64_t axis);
Value ScatterElements(Value base, Value indices, Value updates, int64_t axis, ScatterMode mode);

// x [B..., N1, ..., NK, S...] at coordinates [B..., I..., K] gives [B..., I..., S...].
Value GatherNd(Value x, Value coordinates, int64_t batch_axes = 0);
Value ScatterNd(Value base, Value coordinates, Value updates, ScatterMode mode);

}  // namespace snugfit
