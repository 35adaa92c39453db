#pragma once

#include <string_view>

#include "base/format.h"
#include "snugfit/error.h"

namespace snugfit {

[[noreturn]] void ThrowFormatted(ErrorCode code, std::string_view format, std::format_args args);

template <class... Args>
[[noreturn]] void Fail(ErrorCode code, std::format_string<const Args&...> format,
                       const Args&... args) {
  ThrowFormatted(code, format.get(), std::make_format_args(args...));
}

// Refuses a model, dataset or option.
template <class... Args>
[[noreturn]] void Reject(std::format_string<const Args&...> format, const Args&... args) {
  ThrowFormatted(ErrorCode::kBadInput, format.get(), std::make_format_args(args...));
}

// For our own invariants. It throws, since a library must not abort its host.
inline void Ensure(bool holds, std::string_view invariant) {
  if (!holds) Fail(ErrorCode::kInternal, "internal error, expected that {}", invariant);
}

}  // namespace snugfit
