#pragma once

#include <algorithm>
#include <cstdint>

namespace snugfit::tflite {

// A run of bytes in the file.
struct Extent {
  int64_t offset = 0;
  int64_t size = 0;

  int64_t end() const { return offset + size; }
  bool Overlaps(const Extent& other) const {
    return std::max(offset, other.offset) < std::min(end(), other.end());
  }
};

}  // namespace snugfit::tflite
