#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace snugfit {

// The one block of memory that a plan runs in: pages of our own, or the caller's.
class Arena {
 public:
  // Every page is touched here, so that a shortage shows now and not in the middle of a step.
  explicit Arena(int64_t bytes);
  // Throws unless `memory` is large enough and aligned to 64 bytes.
  Arena(int64_t bytes, std::span<std::byte> memory);
  ~Arena();
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;

  std::byte* data() const { return memory_.data(); }

  // Keeps the content, as far as it reaches, but may move it. Only for pages of our own.
  void Resize(int64_t bytes);

  // Gives the pages from `offset` on back to the system, and their content with them. The caller's
  // memory is left alone.
  void ReleaseFrom(int64_t offset);
  // Takes them up again, if they were released.
  void Reclaim();

 private:
  std::span<std::byte> memory_;
  std::span<std::byte> released_;
  bool owned_;
};

}  // namespace snugfit
