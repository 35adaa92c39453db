#pragma once

#include <span>
#include <string>

#include "data/pictures/decoder.h"

// Errors name the path.

namespace snugfit {

// Whether the file begins as a JPEG or a PNG does.
bool HasPictureMagic(const std::string& path);

// The memory that decoding it takes, from its headers alone.
int64_t PictureDecodingBytes(const std::string& path, const PictureForm& form);

// Refuses a file that would now take more than `most_bytes`.
void DecodePicture(const std::string& path, const PictureForm& form, int64_t most_bytes,
                   std::span<uint8_t> target);

}  // namespace snugfit
