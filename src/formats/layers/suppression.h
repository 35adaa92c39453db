#pragma once

#include "graph/graph.h"

namespace snugfit {

// Greedy non-maximum suppression, unrolled so that no shape depends on the scores.
struct Suppression {
  static constexpr int64_t kMaxPicks = 4096;

  // Float32 scalars. A box is dropped once its intersection over union with a picked box exceeds
  // `overlap_limit`, or its score is no longer above `score_floor`.
  Value overlap_limit;
  Value score_floor;
  // If given, each pick scales the other scores by exp(decay * overlap^2).
  std::optional<Value> decay;

  struct Picks {
    Value indices;  // int64 [classes, count], best first
    Value scores;   // -infinity, with any index, once no box is left
  };

  // `boxes` [N, 4] are two opposite corners each, and `scores` are [classes, N].
  Picks Run(Value boxes, Value scores, int64_t count) const;
};

}  // namespace snugfit
