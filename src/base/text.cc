#include "base/text.h"

#include <fmt/core.h>

namespace snugfit {

std::string Join(const std::vector<std::string>& parts, std::string_view separator) {
  std::string text;
  for (const std::string& part : parts) {
    if (&part != parts.data()) text += separator;
    text += part;
  }
  return text;
}

std::string FormatBytes(int64_t bytes) {
  if (bytes < 1024) return fmt::format("{} B", bytes);
  auto size = static_cast<double>(bytes) / 1024;
  const char* unit = "KMGTPE";
  for (; size >= 1024; size /= 1024) ++unit;
  return fmt::format("{:.1f} {}iB", size, *unit);
}

}  // namespace snugfit
