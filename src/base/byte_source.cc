#include "base/byte_source.h"

#include <algorithm>

#include "base/fail.h"

namespace snugfit {
namespace {

class MemoryBytes final : public ByteSource {
 public:
  explicit MemoryBytes(std::vector<std::byte> owned) : owned_(std::move(owned)), bytes_(owned_) {}
  explicit MemoryBytes(std::span<const std::byte> borrowed) : bytes_(borrowed) {}

  int64_t size() const override { return std::ssize(bytes_); }
  void Read(int64_t offset, std::span<std::byte> target) const override {
    RequireWithin(offset, std::ssize(target), size());
    std::copy_n(bytes_.begin() + offset, target.size(), target.begin());
  }

 private:
  std::vector<std::byte> owned_;
  std::span<const std::byte> bytes_;
};

class SlicedBytes final : public ByteSource {
 public:
  SlicedBytes(SharedBytes whole, int64_t offset, int64_t size)
      : whole_(std::move(whole)), offset_(offset), size_(size) {
    RequireWithin(offset, size, whole_->size());
  }

  int64_t size() const override { return size_; }
  void Read(int64_t offset, std::span<std::byte> target) const override {
    RequireWithin(offset, std::ssize(target), size_);
    whole_->Read(offset_ + offset, target);
  }

 private:
  SharedBytes whole_;
  int64_t offset_;
  int64_t size_;
};

}  // namespace

void RequireWithin(int64_t offset, int64_t size, int64_t available) {
  if (offset < 0 || size < 0 || offset > available || size > available - offset) {
    Reject("{} bytes at offset {} lie beyond the {} that exist: the data is truncated or damaged",
           size, offset, available);
  }
}

SharedBytes OwnBytes(std::vector<std::byte> bytes) {
  return std::make_shared<MemoryBytes>(std::move(bytes));
}

SharedBytes BorrowBytes(std::span<const std::byte> bytes) {
  return std::make_shared<MemoryBytes>(bytes);
}

SharedBytes SliceBytes(SharedBytes whole, int64_t offset, int64_t size) {
  return std::make_shared<SlicedBytes>(std::move(whole), offset, size);
}

}  // namespace snugfit
