#pragma once

#include <cstdint>
#include <vector>

#include "base/byte_source.h"

namespace snugfit::tflite {

// TFLite's metadata tools pack label files as a zip archive after the model. Returns where that
// archive keeps 32-bit offsets from the start of the file, which change when the model grows.
std::vector<int64_t> FindZipOffsets(const ByteSource& file);

}  // namespace snugfit::tflite
