#pragma once

#include <cstdint>

namespace snugfit::cli {

// What this program takes of a budget before any model: code, libraries, stack and start-up heap.
int64_t ProgramBytes();

}  // namespace snugfit::cli
