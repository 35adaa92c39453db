#pragma once

#include <mutex>

#include "data/spill_file.h"
#include "runtime/arena.h"

namespace snugfit {

// Bytes that are set aside during a run: in memory if that can be spared, and else on disk.
class Stash final : public ByteSource {
 public:
  // `spare_bytes` is less by the memory that this takes, for as long as it lives.
  Stash(int64_t bytes, int64_t& spare_bytes);
  ~Stash() override;

  int64_t size() const override { return bytes_; }
  void Read(int64_t offset, std::span<std::byte> target) const override;
  // Safe from several threads, and does not allocate.
  void Write(int64_t offset, std::span<const std::byte> bytes);
  void Write(int64_t offset, const ByteSource& source);

 private:
  int64_t bytes_;
  int64_t& spare_bytes_;
  std::optional<Arena> memory_;
  SpillFile file_;
  std::mutex writing_;
};

}  // namespace snugfit
