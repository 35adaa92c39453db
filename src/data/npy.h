#pragma once

#include <string>
#include <string_view>

#include "data/array_header.h"
#include "data/byte_stream.h"

namespace snugfit {

// NumPy's .npy, versions 1 to 3: a magic string, a version, a length and a Python dictionary.
bool IsNpy(std::string_view magic);

// Continues from the four bytes that IsNpy() judged.
ArrayHeader ReadNpyHeader(ByteStream& stream);

// Everything that precedes little-endian elements in C order.
std::string FormatNpyHeader(const TensorType& type);

}  // namespace snugfit
