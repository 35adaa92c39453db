#pragma once

#include <cstdint>
#include <optional>

#include "memory/problem.h"

namespace snugfit {

struct SearchResult {
  std::optional<Placement> placement;
  bool impossible = false;  // proven: no placement fits
  int64_t work = 0;
};

// Looks for a placement no higher than `capacity`, which is at least the lower bound, until about
// `effort` steps are spent. The same arguments give the same result.
SearchResult SearchPlacement(const Problem& problem, int64_t capacity, int64_t effort,
                             uint32_t seed);

}  // namespace snugfit
