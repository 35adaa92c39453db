#include "data/idx.h"

#include <unistd.h>

#include "data/endian.h"

namespace snugfit {
namespace {

std::optional<DType> DTypeOfCode(char code) {
  // clang-format off
  switch (code) {
    case 0x08: return DType::kUint8;
    case 0x09: return DType::kInt8;
    case 0x0B: return DType::kInt16;
    case 0x0C: return DType::kInt32;
    case 0x0D: return DType::kFloat32;
    case 0x0E: return DType::kFloat64;
    default: return std::nullopt;
  }
  // clang-format on
}

}  // namespace

bool IsIdx(std::string_view magic) {
  return magic.size() == 4 && magic[0] == 0 && magic[1] == 0 && DTypeOfCode(magic[2]);
}

ArrayHeader ReadIdxHeader(std::string_view magic, ByteStream& stream) {
  ArrayHeader header{.type = {DTypeOfCode(magic[2]).value(), {}}, .big_endian = true};
  header.type.shape.resize(static_cast<uint8_t>(magic[3]));
  for (int64_t& size : header.type.shape) size = static_cast<int64_t>(BigEndian(stream.Next(4)));
  return header;
}

std::optional<std::string> FindIdxLabels(const std::string& images_path) {
  const size_t name_start = images_path.rfind('/') + 1;
  // Some mirrors and unpackers put a dot where the original names have a dash.
  for (const std::string separator : {"-", "."}) {
    const std::string images = "images" + separator + "idx3";
    const size_t at = images_path.find(images, name_start);
    if (at == std::string::npos) continue;
    std::string labels_path = images_path;
    labels_path.replace(at, images.size(), "labels" + separator + "idx1");
    if (access(labels_path.c_str(), F_OK) == 0) return labels_path;
  }
  return std::nullopt;
}

}  // namespace snugfit
