#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

namespace snugfit {

// Bytes that are read on demand, so that they take no memory until they are needed.
class ByteSource {
 public:
  virtual ~ByteSource() = default;
  virtual int64_t size() const = 0;
  // Fills `target` or throws. Safe from several threads, and does not allocate.
  virtual void Read(int64_t offset, std::span<std::byte> target) const = 0;
};

using SharedBytes = std::shared_ptr<const ByteSource>;

// Throws unless `size` bytes at `offset` lie within the first `available`.
void RequireWithin(int64_t offset, int64_t size, int64_t available);

// A little-endian number, which need not be aligned.
template <class T>
T ReadNumber(const ByteSource& source, int64_t offset) {
  RequireWithin(offset, sizeof(T), source.size());
  T number{};
  source.Read(offset, std::as_writable_bytes(std::span(&number, 1)));
  return number;
}

SharedBytes OwnBytes(std::vector<std::byte> bytes);
inline SharedBytes CopyBytes(std::span<const std::byte> bytes) {
  return OwnBytes({bytes.begin(), bytes.end()});
}
// The caller keeps `bytes` alive for as long as the result.
SharedBytes BorrowBytes(std::span<const std::byte> bytes);
// Throws unless the range lies within `whole`.
SharedBytes SliceBytes(SharedBytes whole, int64_t offset, int64_t size);

}  // namespace snugfit
