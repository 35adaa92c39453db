#pragma once

#include "base/function_ref.h"
#include "graph/parameter.h"

namespace snugfit {

// Whether every element passes `test`, in stored order. Reads a little at a time, and no further
// than the first that fails.
bool AllStoredValues(const Parameter& parameter, FunctionRef<bool(float)> test);

}  // namespace snugfit
