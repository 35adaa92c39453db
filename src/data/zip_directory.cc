#include "data/zip_directory.h"

#include <minizip/unzip.h>

#include "base/fail.h"
#include "data/endian.h"

namespace snugfit {
namespace {

constexpr std::string_view kLocalSignature = "PK\x03\x04";
constexpr std::string_view kEndSignature = "PK\x05\x06";  // opens an archive with no members
constexpr int64_t kLocalHeaderBytes = 30;
constexpr int64_t kDirectoryRecordBytes = 46;
constexpr int64_t kEndRecordBytes = 22;
constexpr uint64_t kZip64Tag = 1;
constexpr uint64_t kSeeZip64 = 0xFFFF'FFFF;
constexpr uLong kEncryptedFlag = 1;

[[noreturn]] void RejectDirectory() {
  Reject("it is truncated or damaged: its zip directory cannot be read");
}

std::string BytesAt(const SharedBytes& file, int64_t offset, int64_t size) {
  return Prefix(*SliceBytes(file, offset, size), size);
}

// minizip would read what is missing from the last record as zeros.
void RequireWholeEndRecord(const SharedBytes& file) {
  if (file->size() < kEndRecordBytes) RejectDirectory();
  const std::string tail = BytesAt(file, file->size() - kEndRecordBytes, kEndRecordBytes);
  const size_t start = tail.find(kEndSignature);  // absent before a long comment
  if (start != 0 && start != std::string::npos) RejectDirectory();
}

// An extra field is a run of blocks: a tag, a length and a payload.
std::string_view FindExtraBlock(std::string_view extra, uint64_t tag) {
  while (extra.size() >= 4) {
    const std::string_view payload = extra.substr(4, LittleEndian(extra.substr(2, 2)));
    if (LittleEndian(extra.substr(0, 2)) == tag) return payload;
    extra.remove_prefix(4 + payload.size());
  }
  return {};
}

// A member's bytes as they lie in the file. We locate them ourselves because minizip 1.1 overlooks
// zip64 sizes and offsets on 64-bit systems, and NumPy writes those from 2 GiB up.
SharedBytes StoredBytes(const SharedBytes& file, int64_t record_offset, std::string_view name,
                        std::string_view extra) {
  const std::string record = BytesAt(file, record_offset, kDirectoryRecordBytes);
  std::string_view zip64 = FindExtraBlock(extra, kZip64Tag);
  const auto take_field = [&](size_t position) {
    uint64_t value = LittleEndian(record.substr(position, 4));
    if (value == kSeeZip64) {
      if (zip64.size() < 8) RejectDirectory();
      value = LittleEndian(zip64.substr(0, 8));
      zip64.remove_prefix(8);
    }
    return static_cast<int64_t>(value);
  };
  take_field(24);  // the inflated size, which comes first in the zip64 block
  const int64_t size = take_field(20);
  const int64_t header_offset = take_field(42);

  const std::string header = BytesAt(file, header_offset, kLocalHeaderBytes);
  const int64_t name_offset = header_offset + kLocalHeaderBytes;
  const auto name_bytes = static_cast<int64_t>(LittleEndian(header.substr(26, 2)));
  const auto extra_bytes = static_cast<int64_t>(LittleEndian(header.substr(28, 2)));
  // No checksum covers a name, but the archive has it twice.
  if (!header.starts_with(kLocalSignature) || BytesAt(file, name_offset, name_bytes) != name) {
    RejectDirectory();
  }
  return SliceBytes(file, name_offset + name_bytes + extra_bytes, size);
}

ZipMember CurrentMember(unzFile archive, const SharedBytes& file) {
  unz_file_info64 info{};
  if (unzGetCurrentFileInfo64(archive, &info, nullptr, 0, nullptr, 0, nullptr, 0) != UNZ_OK) {
    RejectDirectory();
  }
  std::string name(info.size_filename, '\0');
  std::string extra(info.size_file_extra, '\0');
  if (unzGetCurrentFileInfo64(archive, nullptr, name.data(), name.size(), extra.data(),
                              extra.size(), nullptr, 0) != UNZ_OK) {
    RejectDirectory();
  }
  if ((info.flag & kEncryptedFlag) != 0) Reject("its member '{}' is encrypted", name);
  if (info.compression_method != 0 && info.compression_method != Z_DEFLATED) {
    Reject("its member '{}' is packed by method {}; stored (0) and deflate (8) are supported", name,
           info.compression_method);
  }
  return {name, StoredBytes(file, static_cast<int64_t>(unzGetOffset64(archive)), name, extra),
          info.compression_method == 0 ? Compression::kNone : Compression::kDeflate,
          static_cast<uint32_t>(info.crc)};
}

}  // namespace

bool IsZip(std::string_view magic) { return magic == kLocalSignature || magic == kEndSignature; }

std::vector<ZipMember> ListZipMembers(const std::shared_ptr<const InputFile>& file) {
  RequireWholeEndRecord(file);
  if (Prefix(*file, 4) == kEndSignature) return {};
  const std::unique_ptr<void, int (*)(unzFile)> archive(unzOpen64(file->path().c_str()), unzClose);
  if (!archive) RejectDirectory();
  std::vector<ZipMember> members;
  for (int status = unzGoToFirstFile(archive.get()); status != UNZ_END_OF_LIST_OF_FILE;
       status = unzGoToNextFile(archive.get())) {
    if (status != UNZ_OK) RejectDirectory();
    members.push_back(CurrentMember(archive.get(), file));
  }
  return members;
}

}  // namespace snugfit
