#pragma once

#include <format>
#include <string>

namespace snugfit {

std::string FormatErased(std::string_view format, std::format_args args);

// std::format, compiled once: each source that calls that itself takes three seconds longer.
template <class... Args>
std::string Format(std::format_string<const Args&...> format, const Args&... args) {
  return FormatErased(format.get(), std::make_format_args(args...));
}

}  // namespace snugfit
