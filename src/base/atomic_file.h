#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "base/byte_source.h"

namespace snugfit {

// Writes beside `path` and renames on Commit(), so that the path holds either its old content or
// all of the new, even across a power cut. Without a Commit() nothing is left behind.
class AtomicFile {
 public:
  // Throws if `path` cannot be written, so constructing one also serves as an early check.
  explicit AtomicFile(const std::string& path);
  ~AtomicFile();
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;

  void Write(std::span<const std::byte> bytes);
  void Write(std::string_view text) { Write(std::as_bytes(std::span(text))); }
  // Streams through a buffer of kCopyBytes.
  void Write(const ByteSource& source);
  void Commit();

  // For a library that must write the file by name. Commit() follows once it has closed it.
  const std::string& temporary_path() const { return temporary_path_; }

  static constexpr int64_t kCopyBytes = 64 * 1024;

 private:
  [[noreturn]] void FailWriting() const;

  std::string path_;
  std::string temporary_path_;
  int descriptor_ = -1;
};

}  // namespace snugfit
