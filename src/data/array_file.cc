#include "data/array_file.h"

#include <functional>

#include "base/fail.h"
#include "data/idx.h"
#include "data/label_names.h"
#include "data/npy.h"
#include "data/zip_directory.h"

namespace snugfit {
namespace {

constexpr int64_t kMagicBytes = 4;
constexpr std::string_view kGzipMagic = "\x1F\x8B";
constexpr std::string_view kMemberSuffix = ".npy";

// Says in any error that `action` throws where it arose.
void Within(std::string_view place, const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    Fail(error.code(), "{}: {}", place, error.what());
  }
}

StoredArray StoreNamed(const std::string& name, const ArrayHeader& header, ByteStream& stream,
                       const std::shared_ptr<SpillFile>& spill) {
  if (name == "y" && header.string_bytes > 0) return StoreLabels(header, stream);
  return StoreArray(header, stream, spill);
}

StoredArray OpenLoneArray(const SharedBytes& file, const std::string& name,
                          Compression compression) {
  ByteStream stream(file, compression);
  const std::string magic = stream.Next(kMagicBytes);
  if (!IsNpy(magic) && !IsIdx(magic)) Reject("it is not an .npz, .npy or IDX file");
  const ArrayHeader header = IsNpy(magic) ? ReadNpyHeader(stream) : ReadIdxHeader(magic, stream);
  return StoreNamed(name, header, stream, std::make_shared<SpillFile>());
}

NamedArrays OpenNpz(const std::shared_ptr<const InputFile>& file) {
  const auto spill = std::make_shared<SpillFile>();
  NamedArrays arrays;
  for (const ZipMember& member : ListZipMembers(file)) {
    if (!member.name.ends_with(kMemberSuffix)) continue;
    const std::string name = member.name.substr(0, member.name.size() - kMemberSuffix.size());
    if (arrays.contains(name)) Reject("it holds two arrays named '{}'", name);
    Within(Format("array '{}'", name), [&] {
      ByteStream stream(member.stored, member.compression, member.crc);
      if (!IsNpy(stream.Next(kMagicBytes))) Reject("it is not in the .npy format");
      const ArrayHeader header = ReadNpyHeader(stream);
      // Class names and the like may ride along. "x" and "y" are surely meant to be used.
      if (!header.unsupported.empty() && name != "x" && name != "y") return;
      arrays.emplace(name, StoreNamed(name, header, stream, spill));
    });
  }
  if (arrays.empty()) Reject("it holds no array of integers, floats or booleans");
  return arrays;
}

}  // namespace

bool IsArrayFile(const std::string& path) {
  const std::string magic = Prefix(InputFile(path), kMagicBytes);
  return IsZip(magic) || IsNpy(magic) || IsIdx(magic) || magic.starts_with(kGzipMagic);
}

NamedArrays OpenArrayFile(const std::string& path, const std::string& lone_name) {
  const auto file = std::make_shared<const InputFile>(path);
  NamedArrays arrays;
  Within(path, [&] {
    const std::string magic = Prefix(*file, kMagicBytes);
    if (magic.empty()) Reject("it is empty");
    if (IsZip(magic)) {
      arrays = OpenNpz(file);
    } else {
      const bool is_gzip = magic.starts_with(kGzipMagic);
      arrays[lone_name] =
          OpenLoneArray(file, lone_name, is_gzip ? Compression::kGzip : Compression::kNone);
    }
  });
  return arrays;
}

}  // namespace snugfit
