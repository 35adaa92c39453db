#pragma once

#include <cstdint>

#include "memory/problem.h"

namespace snugfit {

// The lowest placement found, stopping at the lower bound or once it fits `capacity`. If it misses
// the capacity, the height it returns is met when given as the capacity, with this effort or more.
Placement PlaceBest(const Problem& problem, int64_t capacity, int64_t effort);

}  // namespace snugfit
