#include "formats/tflite/appended_zip.h"

#include <zlib.h>

#include <algorithm>
#include <cstring>
#include <limits>

#include "base/fail.h"
#include "base/prefix.h"
#include "base/spliced_bytes.h"

namespace snugfit::tflite {
namespace {

// The end record, and its fields.
constexpr std::string_view kEndSignature = "PK\x05\x06";
constexpr int64_t kEndBytes = 22;
constexpr int64_t kCountFields[] = {8, 10};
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
constexpr int64_t kMethodField = 10;
constexpr int64_t kStoredSizeField = 20;
constexpr int64_t kEntrySizeFields[] = {28, 30, 32};
constexpr int64_t kMemberOffsetField = 42;

// The header of a member. A name and an extra field follow it, and then the content.
constexpr uint32_t kMemberSignature = 0x04034B50;
constexpr int64_t kMemberBytes = 30;
constexpr int64_t kMemberSizeFields[] = {26, 28};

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

int64_t SumOfSizes(const ByteSource& file, int64_t record, std::span<const int64_t> fields) {
  int64_t sum = 0;
  for (const int64_t field : fields) sum += ReadNumber<uint16_t>(file, record + field);
  return sum;
}

// Positions count from the start of the file. Without an archive, they are all its end.
struct Archive {
  struct Member {
    std::string name;
    int64_t entry;
    int64_t entry_bytes;
    int64_t header;
  };

  explicit Archive(const ByteSource& file)
      : directory(file.size()), end(FindEndRecord(file).value_or(file.size())) {
    if (end == file.size()) return;
    is_zip64 = ReadNumber<uint32_t>(file, end - kLocatorBytes) == kLocatorSignature;
    if (is_zip64) return;
    directory = end - ReadNumber<uint32_t>(file, end + kDirectorySizeField);
    origin = directory - ReadNumber<uint32_t>(file, end + kDirectoryOffsetField);
    for (int64_t entry = directory;
         origin >= 0 && entry < end && ReadNumber<uint32_t>(file, entry) == kEntrySignature;
         entry += members.back().entry_bytes) {
      std::string name(ReadNumber<uint16_t>(file, entry + kEntrySizeFields[0]), '\0');
      RequireWithin(entry + kEntryBytes, std::ssize(name), end);
      file.Read(entry + kEntryBytes, std::as_writable_bytes(std::span(name)));
      members.push_back({name, entry, kEntryBytes + SumOfSizes(file, entry, kEntrySizeFields),
                         origin + ReadNumber<uint32_t>(file, entry + kMemberOffsetField)});
    }
    std::ranges::sort(members, {}, &Member::header);
  }

  void RequireMovable() const {
    if (is_zip64)
      Reject("the model must grow, but the zip64 archive appended to it cannot be moved");
  }

  int64_t origin = 0;  // of its offsets; one that was simply concatenated counts from its own start
  int64_t directory;
  int64_t end;
  bool is_zip64 = false;
  std::vector<Member> members;
};

SharedBytes TextBytes(std::string_view text) { return CopyBytes(std::as_bytes(std::span(text))); }

template <class T>
void PutNumber(std::string& record, int64_t field, int64_t number) {
  if (number >= std::numeric_limits<T>::max()) Reject("the model's zip archive would be too large");
  const auto narrow = static_cast<T>(number);
  std::memcpy(&record[field], &narrow, sizeof(T));
}

// Builds an archive after a model, from members as they lie in other files.
class Repacker {
 public:
  explicit Repacker(const SharedBytes& model) { Append(model); }

  void Keep(std::string entry, const SharedBytes& member) {
    PutNumber<uint32_t>(entry, kMemberOffsetField, size_);
    directory_ += entry;
    ++count_;
    Append(member);
  }

  void Add(const std::string& name, const std::string& content) {
    std::string header(kMemberBytes, '\0');
    PutNumber<uint32_t>(header, 0, kMemberSignature);
    PutNumber<uint16_t>(header, 4, 20);     // the version that is needed
    PutNumber<uint16_t>(header, 12, 0x21);  // 1 January 1980, so that equal models make equal files
    const uint32_t crc = crc32_z(0, reinterpret_cast<const Bytef*>(content.data()), content.size());
    std::memcpy(&header[14], &crc, sizeof(crc));
    for (const int64_t field : {18, 22}) PutNumber<uint32_t>(header, field, std::ssize(content));
    PutNumber<uint16_t>(header, kMemberSizeFields[0], std::ssize(name));
    // An entry repeats those fields, after a version of its own.
    std::string entry(kEntryBytes, '\0');
    entry.replace(2, kMemberBytes, header);
    PutNumber<uint32_t>(entry, 0, kEntrySignature);
    PutNumber<uint16_t>(entry, 4, 20);
    Keep(entry + name, TextBytes(header + name + content));
  }

  SharedBytes Finish() && {
    if (count_ > 0) {
      std::string end(kEndSignature);
      end.resize(kEndBytes);
      for (const int64_t field : kCountFields) PutNumber<uint16_t>(end, field, count_);
      PutNumber<uint32_t>(end, kDirectorySizeField, std::ssize(directory_));
      PutNumber<uint32_t>(end, kDirectoryOffsetField, size_);
      Append(TextBytes(directory_ + end));
    }
    return JoinBytes(std::move(pieces_));
  }

 private:
  void Append(const SharedBytes& piece) {
    pieces_.push_back(piece);
    size_ += piece->size();
  }

  std::vector<SharedBytes> pieces_;
  int64_t size_ = 0;
  std::string directory_;
  int64_t count_ = 0;
};

}  // namespace

std::vector<int64_t> FindZipOffsets(const ByteSource& file) {
  const Archive archive(file);
  archive.RequireMovable();
  if (archive.end == file.size() || archive.origin != 0) return {};
  std::vector<int64_t> fields = {archive.end + kDirectoryOffsetField};
  for (const Archive::Member& member : archive.members) {
    fields.push_back(member.entry + kMemberOffsetField);
  }
  return fields;
}

std::optional<std::string> ReadPackedFile(const SharedBytes& file, const std::string& name,
                                          int64_t most_bytes) {
  const Archive archive(*file);
  const auto member = std::ranges::find(archive.members, name, &Archive::Member::name);
  if (member == archive.members.end()) return std::nullopt;
  const int64_t size = ReadNumber<uint32_t>(*file, member->entry + kStoredSizeField);
  if (size > most_bytes || ReadNumber<uint16_t>(*file, member->entry + kMethodField) != 0) {
    return std::nullopt;
  }
  const int64_t content =
      member->header + kMemberBytes + SumOfSizes(*file, member->header, kMemberSizeFields);
  return Prefix(*SliceBytes(file, content, size), size);
}

SharedBytes RepackFiles(const SharedBytes& file,
                        const std::map<std::string, std::string>& changes) {
  if (changes.empty()) return file;
  const Archive archive(*file);
  archive.RequireMovable();
  const auto start_of = [&](size_t index) {
    return index < archive.members.size() ? archive.members[index].header : archive.directory;
  };
  Repacker repacker(SliceBytes(file, 0, start_of(0)));
  for (size_t index = 0; index < archive.members.size(); ++index) {
    const Archive::Member& member = archive.members[index];
    if (ReadNumber<uint32_t>(*file, member.header) != kMemberSignature) {
      Reject("the zip archive appended to the model is damaged");
    }
    if (changes.contains(member.name)) continue;
    repacker.Keep(Prefix(*SliceBytes(file, member.entry, member.entry_bytes), member.entry_bytes),
                  SliceBytes(file, member.header, start_of(index + 1) - member.header));
  }
  for (const auto& [name, content] : changes) {
    if (!content.empty()) repacker.Add(name, content);
  }
  return std::move(repacker).Finish();
}

}  // namespace snugfit::tflite
