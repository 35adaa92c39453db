#pragma once

#include <optional>
#include <string_view>

namespace snugfit {

// A finite number with this decimal mark, '.' or ','. Its thousands may be set off by the other
// mark, a space or an apostrophe.
std::optional<double> ParseDecimal(std::string_view text, char mark);

}  // namespace snugfit
