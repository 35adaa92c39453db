#include <algorithm>

#include "data/endian.h"
#include "data/pictures/decoder.h"

namespace snugfit {

// One tag is all that matters here. libexif's tables would add 300 KiB to every budget.
int ExifOrientation(std::string_view tiff) {
  constexpr uint64_t kOrientationTag = 0x0112;
  constexpr uint64_t kEntryBytes = 12;  // a tag, a type, a count and a value
  const auto number = [&](uint64_t position, size_t bytes) {
    const std::string_view digits = tiff.substr(std::min<uint64_t>(position, tiff.size()), bytes);
    return tiff.starts_with("MM") ? BigEndian(digits) : LittleEndian(digits);
  };
  const uint64_t directory = number(4, 4);
  for (uint64_t index = 0; index < number(directory, 2); ++index) {
    const uint64_t entry = directory + 2 + index * kEntryBytes;
    if (number(entry, 2) != kOrientationTag) continue;
    const uint64_t orientation = number(entry + 8, 2);
    return orientation >= 1 && orientation <= 8 ? static_cast<int>(orientation) : 1;
  }
  return 1;
}

}  // namespace snugfit
