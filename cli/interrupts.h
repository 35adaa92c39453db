#pragma once

#include "base/function_ref.h"

namespace snugfit::cli {

// Holds back Ctrl-C and its kin until `write` has ended, so that no temporary file is left behind.
void Uninterrupted(FunctionRef<void()> write);

// Whether one is being held back, so that long work can end early.
bool IsInterrupted();

}  // namespace snugfit::cli
