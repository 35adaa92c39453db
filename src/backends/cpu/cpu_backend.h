#pragma once

#include "backends/backend.h"

namespace snugfit {

// Highway kernels for the widest instruction set that the CPU has.
const Backend& CpuBackend();

}  // namespace snugfit
