#include "data/stored_array.h"

#include <algorithm>
#include <array>

#include "base/arithmetic.h"
#include "base/convert.h"
#include "data/fortran_order.h"
#include "data/widen_pixels.h"

namespace snugfit {
namespace {

// On the stack of every reading thread: large enough to dwarf a system call, and within L1.
constexpr int64_t kCastBytes = 16 * kKiB;

void SwapBytes(std::span<std::byte> elements, int64_t size) {
  for (auto at = elements.begin(); at != elements.end(); at += size) std::reverse(at, at + size);
}

}  // namespace

void StoredArray::Read(int64_t first, int64_t count, DType dtype, void* target) const {
  const int64_t size = SizeOf(type.dtype);
  const bool swaps = big_endian && size > 1;
  auto* next = static_cast<std::byte*>(target);
  // Booleans go the long way, since a file's may hold any byte.
  if (dtype == type.dtype && dtype != DType::kBool && !swaps) {
    bytes->Read(first * size, std::span(next, count * size));
    return;
  }
  alignas(64) std::array<std::byte, kCastBytes> buffer;
  while (count > 0) {
    const int64_t taken = std::min(count, kCastBytes / size);
    const auto chunk = std::span(buffer).first(taken * size);
    bytes->Read(first * size, chunk);
    if (swaps) SwapBytes(chunk, size);
    if (type.dtype == DType::kUint8 && dtype == DType::kFloat32) {
      WidenPixels(chunk.data(), next, taken);
    } else {
      ConvertElements(type.dtype, chunk.data(), dtype, next, taken);
    }
    first += taken;
    count -= taken;
    next += taken * SizeOf(dtype);
  }
}

StoredArray StoreArray(const ArrayHeader& header, ByteStream& stream,
                       const std::shared_ptr<SpillFile>& spill) {
  if (!header.unsupported.empty()) {
    Reject("it holds {}, but integers, floats or booleans are needed", header.unsupported);
  }
  const int64_t size = header.type.bytes();
  if (!header.fortran_order || !OrderMatters(header.type.shape)) {
    return {header.type, stream.Rest(size, spill), header.big_endian};
  }
  const SharedBytes transposed = stream.Rest(size, std::make_shared<SpillFile>());
  const int64_t start = spill->size();
  AppendInCOrder(*transposed, header.type, *spill);
  return {header.type, SliceBytes(spill, start, size), header.big_endian};
}

}  // namespace snugfit
