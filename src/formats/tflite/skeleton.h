#pragma once

#include <cstdint>

#include "base/byte_source.h"

namespace snugfit::tflite {

inline constexpr int kHeaderBytes = 8;  // the root's offset and the identifier

// A copy of a model's FlatBuffer in which the contents of its buffers are left as zeros, on pages
// that are never touched. It can be verified and read like the file, but the weights take no
// memory, and unlike a mapping of the file it cannot change or shrink under its reader.
class Skeleton {
 public:
  explicit Skeleton(const ByteSource& file);
  // Of another, small FlatBuffer, with nothing left out.
  explicit Skeleton(std::span<const std::byte> whole);
  ~Skeleton();
  Skeleton(const Skeleton&) = delete;
  Skeleton& operator=(const Skeleton&) = delete;

  const uint8_t* data() const { return data_; }
  int64_t size() const { return size_; }
  int64_t PositionOf(const void* address) const {
    return static_cast<const uint8_t*>(address) - data_;
  }

 private:
  explicit Skeleton(int64_t size);

  int64_t size_;
  uint8_t* data_;
};

}  // namespace snugfit::tflite
