#pragma once

#include <algorithm>
#include <string>

#include "base/byte_source.h"

namespace snugfit {

// The first `count` bytes of `source`, or all of them if there are fewer.
inline std::string Prefix(const ByteSource& source, int64_t count) {
  std::string prefix(std::min(count, source.size()), '\0');
  source.Read(0, std::as_writable_bytes(std::span(prefix)));
  return prefix;
}

}  // namespace snugfit
