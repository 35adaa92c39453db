#pragma once

#include <map>
#include <string>

#include "tensor.h"

namespace snugfit::tools {

// Both take JSON in which each tensor's index is followed by its value: "[0, [1, 2], 2, []]" and
// "[0, 40, 2, 80]".
std::map<uint32_t, Dims> ParseShapes(const std::string& text);
std::map<uint32_t, int32_t> ParseSizes(const std::string& text);

}  // namespace snugfit::tools
