#pragma once

#include "memory/problem.h"

namespace snugfit {

// Planners that place each item once and never take it back. See Planner.
Placement PlaceByBump(const Problem& problem);
Placement PlaceByFirstFit(const Problem& problem);
Placement PlaceByWic(const Problem& problem);
// Stacks nested lifetimes, such as those of saved activations, without gaps.
Placement PlaceLongestFirst(const Problem& problem);

}  // namespace snugfit
