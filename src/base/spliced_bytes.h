#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "base/byte_source.h"

// Bytes put together from others without copying them.

namespace snugfit {

SharedBytes JoinBytes(std::vector<SharedBytes> pieces);

// `base` with each patch in place of the bytes at its offset. Throws if two overlap.
SharedBytes OverlayBytes(const SharedBytes& base, const std::map<int64_t, SharedBytes>& patches);

}  // namespace snugfit
