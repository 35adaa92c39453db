#pragma once

#include <string>

namespace snugfit {

// Removes, from the folder of `path`, the temporary files of AtomicFiles whose process was killed.
// It never fails.
void RemoveStaleFilesBeside(const std::string& path);

}  // namespace snugfit
