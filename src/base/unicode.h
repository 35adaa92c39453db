#pragma once

#include <string>
#include <string_view>

namespace snugfit {

// Converts from an encoding that iconv knows, and removes from `text` what it has converted. It
// stops at a character that is incomplete or invalid.
std::string TakeAsUtf8(std::string_view& text, const char* encoding);

bool IsUtf8(std::string_view text);

}  // namespace snugfit
