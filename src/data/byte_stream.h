#pragma once

#include <zlib.h>

#include <optional>
#include <string>
#include <vector>

#include "base/prefix.h"
#include "data/spill_file.h"

namespace snugfit {

enum class Compression { kNone, kDeflate, kGzip };

// Reads a source from front to back, inflating it on the way.
class ByteStream {
 public:
  // `crc` is that of the inflated content, where the container keeps it apart from the stream.
  ByteStream(SharedBytes source, Compression compression, std::optional<uint32_t> crc = {});
  ~ByteStream();
  ByteStream(const ByteStream&) = delete;
  ByteStream& operator=(const ByteStream&) = delete;

  // The next `count` bytes of a header. Throws if the stream ends before them.
  std::string Next(int64_t count);

  // Everything left, for random access: in place if it is stored plainly, else at the end of
  // `spill`. Throws unless it is exactly `size` bytes and its checksum holds.
  SharedBytes Rest(int64_t size, const std::shared_ptr<SpillFile>& spill);

 private:
  // Each returns how much of `target` it filled, which is less than all only at the end.
  int64_t Read(std::span<std::byte> target);
  int64_t Copy(std::span<std::byte> target);
  int64_t Inflate(std::span<std::byte> target);
  // Reads to the end, appending to `spill` if there is one.
  void Drain(int64_t size, SpillFile* spill);

  SharedBytes source_;
  int64_t source_offset_ = 0;
  Compression compression_;
  std::optional<uint32_t> expected_crc_;
  uint32_t crc_ = 0;
  z_stream inflater_{};
  std::vector<std::byte> compressed_;
  bool inflated_all_ = false;
};

}  // namespace snugfit
