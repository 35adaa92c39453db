#pragma once

#include <gtest/gtest.h>

#include "runtime/plan.h"

namespace snugfit {

// Walks through two training steps of a plan, keeping track of which buffers' bytes are still
// untouched. It knows addresses and what each task declares, and nothing of lifetimes or slots.
testing::AssertionResult ReplaysSafely(const Plan& plan);

// From the start of the arena.
int64_t AddressOf(const Plan& plan, BufferId id, int lane = 0);

}  // namespace snugfit
