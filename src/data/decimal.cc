#include "data/decimal.h"

#include <algorithm>
#include <array>
#include <charconv>

namespace snugfit {
namespace {

std::string_view TakeDigits(std::string_view& text) {
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
  text.remove_prefix(digits.size());
  return digits;
}

bool TakePrefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

bool TakeGroupMark(std::string_view& text, char decimal_mark) {
  for (const char* mark :
       {decimal_mark == '.' ? "," : ".", " ", "'", "\u00A0", "\u202F", "\u2019"}) {
    if (TakePrefix(text, mark)) return true;
  }
  return false;
}

}  // namespace

std::optional<double> ParseDecimal(std::string_view text, char mark) {
  std::array<char, 128> plain;
  if (text.size() > plain.size()) return std::nullopt;
  const bool negative = TakePrefix(text, "-") || TakePrefix(text, "\u2212");
  if (!negative) TakePrefix(text, "+");
  const std::string_view lead = TakeDigits(text);
  char* end = std::ranges::copy(lead, plain.data()).out;
  const bool may_group = !lead.empty() && lead.size() <= 3 && lead[0] != '0';
  while (may_group && !text.empty() && TakeGroupMark(text, mark)) {
    const std::string_view group = TakeDigits(text);
    if (group.size() != 3) return std::nullopt;
    end = std::ranges::copy(group, end).out;
  }
  if (TakePrefix(text, {&mark, 1})) {
    *end++ = '.';
    end = std::ranges::copy(TakeDigits(text), end).out;
  }
  if (!text.empty() && text[0] != 'e' && text[0] != 'E') return std::nullopt;
  end = std::ranges::copy(text, end).out;
  double number = 0;
  const auto [stop, error] = std::from_chars(plain.data(), end, number);
  if (error != std::errc() || stop != end) return std::nullopt;
  return negative ? -number : number;
}

}  // namespace snugfit
