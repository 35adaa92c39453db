#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/format.h"

namespace snugfit {

std::string Join(const std::vector<std::string>& parts, std::string_view separator);

template <class Numbers>
std::string JoinNumbers(const Numbers& numbers, std::string_view separator = ",") {
  std::string text;
  for (const auto number : numbers) text += Format("{}{}", text.empty() ? "" : separator, number);
  return text;
}

// Never empty: n separators make n + 1 parts.
std::vector<std::string> SplitText(std::string_view text, char separator);

// For a message: "'a', 'b', 'c'", or the first few and "...".
std::string QuoteSome(std::span<const std::string> names);

// Of ASCII letters.
std::string Lowercase(std::string text);

// "812 B", "3.4 KiB", "80.0 MiB".
std::string FormatBytes(int64_t bytes);

}  // namespace snugfit
