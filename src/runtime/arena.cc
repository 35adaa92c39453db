#include "runtime/arena.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "runtime/schedule.h"

namespace snugfit {

Arena::Arena(int64_t bytes) : owned_(true) { Resize(bytes); }

Arena::Arena(int64_t bytes, std::span<std::byte> memory) : memory_(memory), owned_(false) {
  if (std::ssize(memory) < bytes) {
    throw BudgetError(Format("the arena has {} bytes, but needs {}", memory.size(), bytes), bytes);
  }
  if (reinterpret_cast<uintptr_t>(memory.data()) % kAlignment != 0) {
    Reject("the arena must be aligned to {} bytes", kAlignment);
  }
}

Arena::~Arena() {
  if (owned_) munmap(memory_.data(), memory_.size());
}

void Arena::Resize(int64_t bytes) {
  Ensure(owned_, "only an arena of our own is resized");
  const auto size = static_cast<size_t>(std::max<int64_t>(bytes, 1));
  void* pages = memory_.empty() ? mmap(nullptr, size, PROT_READ | PROT_WRITE,
                                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
                                : mremap(memory_.data(), memory_.size(), size, MREMAP_MAYMOVE);
  if (pages == MAP_FAILED) {
    Fail(ErrorCode::kSystem, "cannot allocate an arena of {} bytes: {}", bytes,
         std::strerror(errno));
  }
  // Only a hint. Huge pages never reach past the mapping, so they take no extra memory.
  madvise(pages, size, MADV_HUGEPAGE);
  const size_t resident = std::min(memory_.size() - released_.size(), size);
  memory_ = {static_cast<std::byte*>(pages), size};
  released_ = memory_.subspan(resident);
  Reclaim();
}

void Arena::ReleaseFrom(int64_t offset) {
  offset = RoundUp(offset, getpagesize());
  if (!owned_ || offset >= std::ssize(memory_)) return;
  released_ = memory_.subspan(offset);
  madvise(released_.data(), released_.size(), MADV_DONTNEED);
}

void Arena::Reclaim() {
  if (released_.empty()) return;
  const size_t page = getpagesize();
  for (size_t offset = 0; offset < released_.size(); offset += page) {
    *static_cast<volatile std::byte*>(&released_[offset]) = std::byte{0};
  }
  released_ = {};
}

}  // namespace snugfit
