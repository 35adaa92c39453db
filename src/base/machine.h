#pragma once

#include <cstdint>

namespace snugfit {

// The cores that this process may use, by its affinity and its cgroups' quotas.
int UsableCores();

// What this process could still take: the least of what the machine and its cgroups have free.
int64_t AvailableMemoryBytes();

}  // namespace snugfit
