#include "base/text.h"

#include <bit>
#include <cmath>

namespace snugfit {

std::string Join(const std::vector<std::string>& parts, std::string_view separator) {
  std::string text;
  for (const std::string& part : parts) {
    if (&part != parts.data()) text += separator;
    text += part;
  }
  return text;
}

std::vector<std::string> SplitText(std::string_view text, char separator) {
  std::vector<std::string> parts;
  for (size_t end = 0; end != std::string_view::npos; text.remove_prefix(end + 1)) {
    end = text.find(separator);
    parts.emplace_back(text.substr(0, end));
  }
  return parts;
}

std::string QuoteSome(std::span<const std::string> names) {
  constexpr size_t kShown = 12;
  std::vector<std::string> quoted;
  for (const std::string& name : names.first(std::min(names.size(), kShown))) {
    quoted.push_back(Format("'{:.40}'", name));
  }
  if (names.size() > kShown) quoted.emplace_back("...");
  return Join(quoted, ", ");
}

std::string Lowercase(std::string text) {
  for (char& c : text) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return text;
}

std::string FormatBytes(int64_t bytes) {
  if (bytes < 1024) return Format("{} B", bytes);
  const int power = (std::bit_width(static_cast<uint64_t>(bytes)) - 1) / 10;
  return Format("{:.1f} {}iB", std::ldexp(bytes, -10 * power), "KMGTPE"[power - 1]);
}

}  // namespace snugfit
