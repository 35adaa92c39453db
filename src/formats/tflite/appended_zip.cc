#include "formats/tflite/appended_zip.h"

#include <algorithm>
#include <optional>
#include <string>

#include "base/fail.h"

namespace snugfit::tflite {
namespace {

// The end record, and its fields.
constexpr std::string_view kEndSignature = "PK\x05\x06";
constexpr int64_t kEndBytes = 22;
constexpr int64_t kDirectorySizeField = 12;
constexpr int64_t kDirectoryOffsetField = 16;
constexpr int64_t kCommentSizeField = 20;
constexpr int64_t kMaxCommentBytes = 0xFFFF;

// What precedes the end record in a zip64 archive.
constexpr uint32_t kLocatorSignature = 0x07064B50;
constexpr int64_t kLocatorBytes = 20;

// An entry of the directory, and its fields. A name, an extra field and a comment follow it.
constexpr uint32_t kEntrySignature = 0x02014B50;
constexpr int64_t kEntryBytes = 46;
constexpr int64_t kEntrySizeFields[] = {28, 30, 32};
constexpr int64_t kMemberOffsetField = 42;

std::optional<int64_t> FindEndRecord(const ByteSource& file) {
  std::string tail(std::min(file.size(), kEndBytes + kMaxCommentBytes), '\0');
  const int64_t start = file.size() - std::ssize(tail);
  file.Read(start, std::as_writable_bytes(std::span(tail)));
  const size_t found = tail.rfind(kEndSignature, tail.size() - kEndBytes);
  if (found == std::string::npos) return std::nullopt;
  // Weights may spell the signature, but hardly with a comment that ends where the file does.
  const int64_t end = start + static_cast<int64_t>(found);
  const int64_t comment_bytes = ReadNumber<uint16_t>(file, end + kCommentSizeField);
  return end + kEndBytes + comment_bytes == file.size() ? std::optional(end) : std::nullopt;
}

}  // namespace

std::vector<int64_t> FindZipOffsets(const ByteSource& file) {
  const std::optional<int64_t> end = FindEndRecord(file);
  if (!end) return {};
  if (ReadNumber<uint32_t>(file, *end - kLocatorBytes) == kLocatorSignature) {
    Reject("the model must grow, but the zip64 archive appended to it cannot be moved");
  }
  int64_t entry = ReadNumber<uint32_t>(file, *end + kDirectoryOffsetField);
  // An archive that was simply concatenated counts from its own start, and moves as a whole.
  if (entry + ReadNumber<uint32_t>(file, *end + kDirectorySizeField) != *end) return {};

  std::vector<int64_t> fields = {*end + kDirectoryOffsetField};
  while (entry < *end && ReadNumber<uint32_t>(file, entry) == kEntrySignature) {
    fields.push_back(entry + kMemberOffsetField);
    int64_t size = kEntryBytes;
    for (const int64_t field : kEntrySizeFields) size += ReadNumber<uint16_t>(file, entry + field);
    entry += size;
  }
  return fields;
}

}  // namespace snugfit::tflite
