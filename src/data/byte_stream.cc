#include "data/byte_stream.h"

#include <algorithm>
#include <new>

#include "base/arithmetic.h"

namespace snugfit {
namespace {

constexpr int64_t kChunkBytes = 32 * kKiB;
constexpr int kRawWindow = -MAX_WBITS;
constexpr int kGzipWindow = MAX_WBITS + 16;

Bytef* AsZlibBytes(std::span<std::byte> bytes) { return reinterpret_cast<Bytef*>(bytes.data()); }

void RequireSize(int64_t found, int64_t declared) {
  if (found < declared) {
    Reject("it is truncated: the header declares {} bytes of data, but {} follow", declared, found);
  }
  if (found > declared) {
    Reject("it is damaged: more data follows than the {} bytes its header declares", declared);
  }
}

}  // namespace

ByteStream::ByteStream(SharedBytes source, Compression compression, std::optional<uint32_t> crc)
    : source_(std::move(source)), compression_(compression), expected_crc_(crc) {
  if (compression == Compression::kNone) return;
  compressed_.resize(kChunkBytes);
  const int window = compression == Compression::kGzip ? kGzipWindow : kRawWindow;
  if (inflateInit2(&inflater_, window) != Z_OK) throw std::bad_alloc();
}

ByteStream::~ByteStream() {
  if (compression_ != Compression::kNone) inflateEnd(&inflater_);
}

std::string ByteStream::Next(int64_t count) {
  std::string text(count, '\0');
  if (Read(std::as_writable_bytes(std::span(text))) < count) {
    Reject("it is truncated: it ends within its header");
  }
  return text;
}

SharedBytes ByteStream::Rest(int64_t size, const std::shared_ptr<SpillFile>& spill) {
  if (compression_ != Compression::kNone) {
    const int64_t start = spill->size();
    Drain(size, spill.get());
    return SliceBytes(spill, start, size);
  }
  RequireSize(source_->size() - source_offset_, size);
  SharedBytes rest = SliceBytes(source_, source_offset_, size);
  if (expected_crc_) Drain(size, nullptr);
  return rest;
}

void ByteStream::Drain(int64_t size, SpillFile* spill) {
  std::vector<std::byte> chunk(kChunkBytes);
  int64_t found = 0;
  while (const int64_t count = Read(chunk)) {
    found += count;
    if (found > size) break;  // or a small file could fill the disk
    if (spill != nullptr) spill->Write(spill->size(), std::span(chunk).first(count));
  }
  RequireSize(found, size);
  if (expected_crc_ && crc_ != *expected_crc_) {
    Reject("it is damaged: its CRC is {:08x}, but the archive records {:08x}", crc_,
           *expected_crc_);
  }
}

int64_t ByteStream::Read(std::span<std::byte> target) {
  const int64_t count = compression_ == Compression::kNone ? Copy(target) : Inflate(target);
  if (expected_crc_) crc_ = crc32(crc_, AsZlibBytes(target), count);
  return count;
}

int64_t ByteStream::Copy(std::span<std::byte> target) {
  const int64_t count = std::min<int64_t>(std::ssize(target), source_->size() - source_offset_);
  source_->Read(source_offset_, target.first(count));
  source_offset_ += count;
  return count;
}

int64_t ByteStream::Inflate(std::span<std::byte> target) {
  inflater_.next_out = AsZlibBytes(target);
  inflater_.avail_out = target.size();
  while (inflater_.avail_out > 0 && !inflated_all_) {
    if (inflater_.avail_in == 0) {
      inflater_.next_in = AsZlibBytes(compressed_);
      inflater_.avail_in = Copy(compressed_);
    }
    const int status = inflate(&inflater_, Z_NO_FLUSH);
    if (status == Z_MEM_ERROR) throw std::bad_alloc();
    if (status == Z_BUF_ERROR) Reject("it is truncated: its compressed data ends early");
    if (status == Z_STREAM_END) {
      // A gzip file may be several streams, one after another.
      const bool has_more = inflater_.avail_in > 0 || source_offset_ < source_->size();
      inflated_all_ = compression_ != Compression::kGzip || !has_more;
      inflateReset(&inflater_);
    } else if (status != Z_OK) {
      Reject("it is damaged: {} in its compressed data",
             inflater_.msg != nullptr ? inflater_.msg : zError(status));
    }
  }
  return std::ssize(target) - inflater_.avail_out;
}

}  // namespace snugfit
