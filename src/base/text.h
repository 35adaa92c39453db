#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace snugfit {

std::string Join(const std::vector<std::string>& parts, std::string_view separator);

}  // namespace snugfit
