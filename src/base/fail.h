#pragma once

#include <fmt/core.h>

#include <string_view>

#include "snugfit/error.h"

namespace snugfit {

[[noreturn]] void ThrowFormatted(ErrorCode code, fmt::string_view format, fmt::format_args args);

template <class... Args>
[[noreturn]] void Fail(ErrorCode code, fmt::format_string<const Args&...> format,
                       const Args&... args) {
  ThrowFormatted(code, format, fmt::make_format_args(args...));
}

// Refuses a model, dataset or option.
template <class... Args>
[[noreturn]] void Reject(fmt::format_string<const Args&...> format, const Args&... args) {
  ThrowFormatted(ErrorCode::kBadInput, format, fmt::make_format_args(args...));
}

// For our own invariants. It throws, since a library must not abort its host.
inline void Ensure(bool holds, std::string_view invariant) {
  if (!holds) Fail(ErrorCode::kInternal, "internal error, expected that {}", invariant);
}

}  // namespace snugfit
