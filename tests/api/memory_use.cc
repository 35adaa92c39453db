#include "api/memory_use.h"

#include <unistd.h>

#include <atomic>
#include <cstddef>
#include <cstdlib>
#include <fstream>
#include <new>

namespace {

std::atomic<int64_t> allocations = 0;

void* Counted(size_t bytes,
              std::align_val_t alignment = std::align_val_t{alignof(std::max_align_t)}) {
  ++allocations;
  void* memory = nullptr;
  return posix_memalign(&memory, static_cast<size_t>(alignment), bytes) == 0 ? memory : nullptr;
}

void* OrThrow(void* memory) { return memory != nullptr ? memory : throw std::bad_alloc(); }

}  // namespace

// The array forms call these.
void* operator new(size_t bytes) { return OrThrow(Counted(bytes)); }
void* operator new(size_t bytes, std::align_val_t alignment) {
  return OrThrow(Counted(bytes, alignment));
}
void* operator new(size_t bytes, const std::nothrow_t& /*tag*/) noexcept { return Counted(bytes); }
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, size_t /*bytes*/) noexcept { std::free(memory); }
void operator delete(void* memory, std::align_val_t /*alignment*/) noexcept { std::free(memory); }
void operator delete(void* memory, size_t /*bytes*/, std::align_val_t /*alignment*/) noexcept {
  std::free(memory);
}

namespace snugfit {

int64_t CountAllocations(FunctionRef<void()> action) {
  const int64_t before = allocations;
  action();
  return allocations - before;
}

int64_t ResidentBytes() {
  int64_t mapped_pages = 0;
  int64_t resident_pages = 0;
  std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages;
  return resident_pages * getpagesize();
}

}  // namespace snugfit
