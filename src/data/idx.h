#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "data/array_header.h"
#include "data/byte_stream.h"

namespace snugfit {

// IDX, the format of MNIST: two zero bytes, a type code, a rank, then big-endian sizes and
// elements.
bool IsIdx(std::string_view magic);

// `magic` is the four bytes already taken from `stream`.
ArrayHeader ReadIdxHeader(std::string_view magic, ByteStream& stream);

// For ".../train-images-idx3-ubyte.gz", ".../train-labels-idx1-ubyte.gz" if that file exists.
std::optional<std::string> FindIdxLabels(const std::string& images_path);

}  // namespace snugfit
