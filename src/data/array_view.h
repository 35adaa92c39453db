#pragma once

#include <string_view>

#include "base/fail.h"
#include "snugfit/array.h"

namespace snugfit {

// A caller's view may hold more or fewer bytes than its type claims.
inline void RequireWhole(std::string_view name, const ArrayView& array) {
  if (std::ssize(array.bytes) != array.type.bytes()) {
    Reject("'{}' is {}, which takes {} bytes, but {} were given", name, ToString(array.type),
           array.type.bytes(), array.bytes.size());
  }
}

}  // namespace snugfit
