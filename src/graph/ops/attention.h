#pragma once

#include "graph/graph.h"

namespace snugfit {
namespace op {

// softmax(scale * q k' + mask) v for each head, without storing the scores:
//
//   (q [..., Q, H, D], k [..., K, H, D], v [..., K, H, E], mask if any) -> [..., Q, H, E]
//
// Heads lie within positions, as the dense layers around attention have them. The mask is
// [..., H, Q, K], and any of its axes but the last may be 1.
struct Attention {
  float scale = 1;
  // Whether a query whose weights are NaN, as when every key is masked out, gives zeros.
  bool zero_nan_rows = false;

  std::string Name() const { return "attention"; }
  Types Infer(const Types& inputs) const;
};

// (dy, q, k, v, mask if any) -> (dq, dk, dv). It computes the scores again.
struct AttentionGrad {
  Attention attention;

  std::string Name() const { return "attention gradient"; }
  Types Infer(const Types& inputs) const { return {inputs[1], inputs[2], inputs[3]}; }
};

}  // namespace op

// Between [..., H, S, D], which matrix products take, and [..., S, H, D].
Value SwapHeadsAndPositions(Value x);

}  // namespace snugfit
