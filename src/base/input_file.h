#pragma once

#include <string>

#include "base/byte_source.h"

namespace snugfit {

// A regular file, held open: renaming or replacing its path later does not affect what is read.
class InputFile final : public ByteSource {
 public:
  explicit InputFile(std::string path);
  ~InputFile() override;
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;

  int64_t size() const override { return size_; }
  void Read(int64_t offset, std::span<std::byte> target) const override;

  // Throws if the file has been written to since it was opened.
  void RequireUnchanged() const;

  const std::string& path() const { return path_; }
  int descriptor() const { return descriptor_; }

 private:
  std::string path_;
  int descriptor_ = -1;
  int64_t size_ = 0;
  int64_t modified_ns_ = 0;
};

}  // namespace snugfit
