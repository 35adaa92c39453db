#pragma once

#include <bit>
#include <cstdint>
#include <string_view>

namespace snugfit {

static_assert(std::endian::native == std::endian::little, "arrays are read and saved in place");

// The unsigned number that up to eight bytes spell.
inline uint64_t BigEndian(std::string_view bytes) {
  uint64_t value = 0;
  for (const char byte : bytes) value = value << 8 | static_cast<uint8_t>(byte);
  return value;
}

inline uint64_t LittleEndian(std::string_view bytes) {
  uint64_t value = 0;
  for (size_t i = bytes.size(); i-- > 0;) value = value << 8 | static_cast<uint8_t>(bytes[i]);
  return value;
}

}  // namespace snugfit
