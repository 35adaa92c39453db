#pragma once

#include "graph/graph.h"

namespace snugfit {

// NaN counts as larger than any number.
enum class Extreme : uint8_t { kLargest, kSmallest };

namespace op {

// [..., N] -> int64 [..., k]: where the k most extreme elements of each row are, the most extreme
// first, and of equal ones the earliest.
struct TopK {
  Extreme extreme = Extreme::kLargest;
  int64_t k = 1;

  std::string Name() const { return "top-k"; }
  Types Infer(const Types& inputs) const;
};

}  // namespace op

struct TopElements {
  Value values;
  Value indices;  // int64
};

TopElements TopK(Extreme extreme, Value x, int64_t k, int64_t axis = -1);

// Argmax or argmin, as int64.
Value ArgReduce(Extreme extreme, Value x, int64_t axis, bool keep_axis,
                bool last_of_equals = false);

}  // namespace snugfit
