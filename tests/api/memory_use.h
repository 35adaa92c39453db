#pragma once

#include <cstdint>

#include "base/function_ref.h"

namespace snugfit {

// Calls of operator new during `action`, on any thread.
int64_t CountAllocations(FunctionRef<void()> action);

int64_t ResidentBytes();

}  // namespace snugfit
