#pragma once

#include <cstdint>

#include "memory/problem.h"

namespace snugfit {

// The lowest placement found, stopping at the lower bound or once it fits `capacity`. The height
// that a call reaches without fitting is also reached with that height as the capacity, and with
// any greater effort.
Placement PlaceBest(const Problem& problem, int64_t capacity, int64_t effort);

}  // namespace snugfit
