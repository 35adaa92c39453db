#include "formats/tflite/skeleton.h"

#include <sys/mman.h>
#include <tflite/schema_generated.h>

#include <algorithm>
#include <new>
#include <optional>

#include "base/fail.h"
#include "formats/tflite/extent.h"

namespace snugfit::tflite {
namespace {

// The verifier takes no more. A larger file keeps its weights after the FlatBuffer.
constexpr int64_t kMaxFlatBufferBytes = int64_t{FLATBUFFERS_MAX_BUFFER_SIZE} - 1;
constexpr int64_t kMaxBuffers = 1'000'000;

// The path from the root to the buffers is walked before anything can be verified, so it goes
// through checked reads.

int64_t Follow(const ByteSource& file, int64_t offset_position) {
  return offset_position + ReadNumber<uint32_t>(file, offset_position);
}

std::optional<int64_t> FindField(const ByteSource& file, int64_t table, int field) {
  const int64_t vtable = table - ReadNumber<int32_t>(file, table);
  if (field >= ReadNumber<uint16_t>(file, vtable)) return std::nullopt;
  const int64_t offset = ReadNumber<uint16_t>(file, vtable + field);
  return offset == 0 ? std::nullopt : std::optional(table + offset);
}

Extent FindContent(const ByteSource& file, int64_t buffer) {
  const auto offset = FindField(file, buffer, fb::Buffer::VT_OFFSET);
  const auto size = FindField(file, buffer, fb::Buffer::VT_SIZE);
  if (offset && size && ReadNumber<uint64_t>(file, *offset) > 1) {
    return {ReadNumber<int64_t>(file, *offset), ReadNumber<int64_t>(file, *size)};
  }
  const auto data = FindField(file, buffer, fb::Buffer::VT_DATA);
  if (!data) return {};
  const int64_t vector = Follow(file, *data);
  return {vector + 4, ReadNumber<uint32_t>(file, vector)};
}

// In the order of the file.
std::vector<Extent> FindContents(const ByteSource& file) {
  const auto field = FindField(file, Follow(file, 0), fb::Model::VT_BUFFERS);
  if (!field) return {};
  const int64_t vector = Follow(file, *field);
  const int64_t count = ReadNumber<uint32_t>(file, vector);
  if (count > kMaxBuffers) Reject("it claims {} buffers; the limit is {}", count, kMaxBuffers);
  std::vector<Extent> contents;
  for (int64_t index = 0; index < count; ++index) {
    const Extent content = FindContent(file, Follow(file, vector + 4 + 4 * index));
    RequireWithin(content.offset, content.size, file.size());
    contents.push_back(content);
  }
  std::ranges::sort(contents, {}, &Extent::offset);
  return contents;
}

}  // namespace

Skeleton::Skeleton(int64_t size) : size_(size) {
  void* pages = mmap(nullptr, size, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (pages == MAP_FAILED) throw std::bad_alloc();
  madvise(pages, size, MADV_NOHUGEPAGE);  // a huge page would fill the gaps
  data_ = static_cast<uint8_t*>(pages);
}

Skeleton::Skeleton(const ByteSource& file) : Skeleton(std::min(file.size(), kMaxFlatBufferBytes)) {
  std::vector<Extent> gaps = FindContents(file);
  gaps.push_back({size_, 0});
  int64_t done = 0;
  for (const Extent& gap : gaps) {
    const int64_t end = std::min(gap.offset, size_);
    if (done < end) file.Read(done, std::as_writable_bytes(std::span(data_ + done, data_ + end)));
    done = std::max(done, gap.end());
  }
}

Skeleton::Skeleton(std::span<const std::byte> whole) : Skeleton(std::ssize(whole)) {
  std::ranges::copy(whole, reinterpret_cast<std::byte*>(data_));
}

Skeleton::~Skeleton() { munmap(data_, size_); }

}  // namespace snugfit::tflite
