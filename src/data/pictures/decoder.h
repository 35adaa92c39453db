#pragma once

#include <cstdint>
#include <cstdio>
#include <memory>
#include <string_view>

#include "base/function_ref.h"

namespace snugfit {

// The size and the layout in which a model takes a picture.
struct PictureForm {
  int64_t height = 0;
  int64_t width = 0;
  int64_t channels = 0;  // 1 or 3
  bool channels_first = false;

  int64_t bytes() const { return height * width * channels; }
};

// The rows that a decoder gives, as they are stored: not yet turned upright.
struct DecodedRows {
  int64_t height = 0;
  int64_t width = 0;
  // Of a picture that is shrunk as it is decoded, the last row and column count in part.
  double exact_height = 0;
  double exact_width = 0;
  int64_t channels = 0;     // 1 or 3, a byte each
  int orientation = 1;      // as EXIF counts, from 1 to 8
  int64_t full_pixels = 0;  // before any shrinking
  int64_t decoder_bytes = 0;

  bool lies_on_its_side() const { return orientation >= 5; }
};

// Has read a picture's headers, and gives it a row at a time. The libraries report errors through
// callbacks that must not return; ours throw.
class PictureDecoder {
 public:
  // The same row may come several times, with zeros for the pixels that come at other times.
  using RowSink = FunctionRef<void(int64_t row, const uint8_t* pixels)>;

  virtual ~PictureDecoder() = default;
  const DecodedRows& rows() const { return rows_; }
  virtual void Decode(RowSink sink) = 0;

 protected:
  DecodedRows rows_;
};

// `file` must outlive them. A JPEG shrinks for free, to no less than twice what is wanted.
std::unique_ptr<PictureDecoder> OpenJpeg(std::FILE* file, const PictureForm& wanted);
std::unique_ptr<PictureDecoder> OpenPng(std::FILE* file);

// From EXIF data that begins with its TIFF header. 1 if it has none, or is damaged.
int ExifOrientation(std::string_view tiff);

}  // namespace snugfit
