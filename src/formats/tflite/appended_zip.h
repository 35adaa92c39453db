#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/byte_source.h"

// TFLite's metadata tools pack label files as a zip archive after the model.

namespace snugfit::tflite {

// Where that archive keeps 32-bit offsets from the start of the file, which change when the model
// grows.
std::vector<int64_t> FindZipOffsets(const ByteSource& file);

// Empty if there is no such member, or it is over `most_bytes`. The format packs them uncompressed,
// and a compressed one counts as absent too.
std::optional<std::string> ReadPackedFile(const SharedBytes& file, const std::string& name,
                                          int64_t most_bytes);

// The file with these members added or replaced, or removed where their content is empty. The
// others are not copied until the result is read.
SharedBytes RepackFiles(const SharedBytes& file, const std::map<std::string, std::string>& changes);

}  // namespace snugfit::tflite
