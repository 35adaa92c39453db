#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/input_file.h"
#include "data/byte_stream.h"

namespace snugfit {

struct ZipMember {
  std::string name;  // a label, never used as a path
  SharedBytes stored;
  Compression compression = Compression::kNone;
  uint32_t crc = 0;
};

bool IsZip(std::string_view magic);

std::vector<ZipMember> ListZipMembers(const std::shared_ptr<const InputFile>& file);

}  // namespace snugfit
