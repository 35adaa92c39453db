#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace snugfit {

std::string Join(const std::vector<std::string>& parts, std::string_view separator);

// "812 B", "3.4 KiB", "80.0 MiB".
std::string FormatBytes(int64_t bytes);

}  // namespace snugfit
