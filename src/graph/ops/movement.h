#pragma once

#include "graph/graph.h"
#include "graph/ops/axis_order.h"

// Operators that move elements of any type without computing.

namespace snugfit {

// The positions begin, begin + step, ... along one axis. The step may be negative.
struct Range {
  int64_t begin = 0;
  int64_t count = 0;
  int64_t step = 1;

  bool operator==(const Range&) const = default;
};

using Region = std::vector<Range>;  // a range for each axis

Region WholeRegion(const Shape& shape);

namespace op {

struct Reshape {
  Shape shape;

  std::string Name() const { return "reshape"; }
  Types Infer(const Types& inputs) const;
};

// Axis i of the output is axis permutation[i] of the input.
struct Transpose {
  std::vector<int> permutation;

  std::string Name() const { return "transpose"; }
  Types Infer(const Types& inputs) const;
};

// Repeats axes of size 1. The rank stays.
struct Broadcast {
  Shape shape;

  std::string Name() const { return "broadcast"; }
  Types Infer(const Types& inputs) const;
};

struct Slice {
  Region region;

  std::string Name() const { return "slice"; }
  Types Infer(const Types& inputs) const;
};

// The reverse of Slice: the input fills `region` of a tensor that is `fill` elsewhere.
struct Pad {
  Shape shape;
  Region region;
  double fill = 0;

  std::string Name() const { return "pad"; }
  Types Infer(const Types& inputs) const;
};

// (base, part) -> the float32 base with the part added to its `region`. It is what adding a Pad of
// zeros comes to, at the cost of the part alone, so that many slices of one tensor have a cheap
// gradient.
struct AddToRegion {
  Region region;

  std::string Name() const { return "add to region"; }
  Types Infer(const Types& inputs) const;
};

struct Concat {
  int axis = 0;

  std::string Name() const { return "concat"; }
  Types Infer(const Types& inputs) const;
};

}  // namespace op

// These add no node where nothing would move, and merge with a node of their own kind. Axes may be
// negative.

Value Reshape(Value x, Shape shape);  // one size may be -1
Value WithRank(Value x, int rank);    // adds leading axes of size 1
Value Transpose(Value x, std::vector<int> permutation);
Value MoveAxis(Value x, int64_t from, int64_t to);
Value Broadcast(Value x, const Shape& shape);
Value Slice(Value x, const Region& region);
Value Slice(Value x, int64_t axis, Range range);
Value Reverse(Value x, int64_t axis);
Value Pad(Value x, const Shape& before, const Shape& after, double fill = 0);  // negative crops
Value Concat(const Values& parts, int64_t axis);

}  // namespace snugfit
