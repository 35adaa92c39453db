#pragma once

#include <optional>

#include "base/input_file.h"

namespace snugfit {

// Disk space for data that cannot be read where it lies. The file is made by the first write, in
// TMPDIR or else /var/tmp (/tmp is often memory), and is unlinked at once, so nothing outlives us.
class SpillFile final : public ByteSource {
 public:
  SpillFile() = default;
  ~SpillFile() override;
  SpillFile(const SpillFile&) = delete;
  SpillFile& operator=(const SpillFile&) = delete;

  int64_t size() const override { return size_; }
  void Read(int64_t offset, std::span<std::byte> target) const override;

  // Grows the file if need be.
  void Write(int64_t offset, std::span<const std::byte> bytes);

 private:
  void Create();

  int descriptor_ = -1;
  std::optional<InputFile> reader_;
  int64_t size_ = 0;
};

}  // namespace snugfit
