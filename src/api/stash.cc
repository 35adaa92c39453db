#include "api/stash.h"

#include <algorithm>

#include "api/checkpoint.h"
#include "base/arithmetic.h"

namespace snugfit {
namespace {

constexpr int64_t kLargestPageBytes = 64 * kKiB;

}  // namespace

Stash::Stash(int64_t bytes, int64_t& spare_bytes) : bytes_(bytes), spare_bytes_(spare_bytes) {
  if (bytes + kLargestPageBytes <= spare_bytes) {
    memory_.emplace(bytes);
    spare_bytes_ -= bytes + kLargestPageBytes;
  } else {
    const std::byte end{};
    file_.Write(bytes, {&end, 1});  // a folder that cannot be written shows now
  }
}

Stash::~Stash() {
  if (memory_) spare_bytes_ += bytes_ + kLargestPageBytes;
}

void Stash::Read(int64_t offset, std::span<std::byte> target) const {
  if (!memory_) return file_.Read(offset, target);
  std::copy_n(memory_->data() + offset, target.size(), target.begin());
}

void Stash::Write(int64_t offset, std::span<const std::byte> bytes) {
  if (memory_) {
    std::ranges::copy(bytes, memory_->data() + offset);
    return;
  }
  const std::lock_guard lock(writing_);
  file_.Write(offset, bytes);
}

void Stash::Write(int64_t offset, const ByteSource& source) {
  ForEachPiece(source, [&](std::span<const std::byte> piece) {
    Write(offset, piece);
    offset += std::ssize(piece);
  });
}

}  // namespace snugfit
