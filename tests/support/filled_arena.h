#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace snugfit {

inline constexpr std::byte kNanByte{0xFF};  // four of them are a NaN

// Aligned memory for an arena, by default such that a read of stale bytes shows.
class FilledArena {
 public:
  explicit FilledArena(int64_t bytes, std::byte filling = kNanByte)
      : lines_((bytes + sizeof(Line) - 1) / sizeof(Line)) {
    FillFrom(0, filling);
  }

  std::span<std::byte> bytes() { return std::as_writable_bytes(std::span(lines_)); }
  void FillFrom(int64_t offset, std::byte filling = kNanByte) {
    std::fill(bytes().data() + offset, bytes().data() + bytes().size(), filling);
  }

 private:
  struct alignas(64) Line {
    std::byte first;
  };

  std::vector<Line> lines_;
};

}  // namespace snugfit
