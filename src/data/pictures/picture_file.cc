#include "data/pictures/picture_file.h"

#include <unistd.h>

#include "base/fail.h"
#include "base/input_file.h"
#include "base/prefix.h"
#include "data/pictures/resizer.h"

namespace snugfit {
namespace {

constexpr std::string_view kJpegMagic = "\xFF\xD8\xFF";
constexpr std::string_view kPngMagic = "\x89PNG";
// A small file can claim a picture that takes minutes to pass over. Phones reach 200 million.
constexpr int64_t kMostPixels = int64_t{1} << 28;

bool StartsWith(const InputFile& file, std::string_view magic) {
  return Prefix(file, std::ssize(magic)) == magic;
}

void WithDecoder(const std::string& path, const PictureForm& form,
                 FunctionRef<void(PictureDecoder&, int64_t bytes)> use) {
  const InputFile file(path);
  try {
    const bool is_jpeg = StartsWith(file, kJpegMagic);
    if (!is_jpeg && !StartsWith(file, kPngMagic)) {
      Reject("it is {}", file.size() == 0 ? "empty" : "neither a JPEG nor a PNG file");
    }
    const std::unique_ptr<std::FILE, int (*)(std::FILE*)> stream(
        fdopen(dup(file.descriptor()), "rb"), std::fclose);
    if (!stream) Fail(ErrorCode::kSystem, "too many files are open");
    const auto decoder = is_jpeg ? OpenJpeg(stream.get(), form) : OpenPng(stream.get());
    const DecodedRows& rows = decoder->rows();
    if (rows.full_pixels > kMostPixels) {
      Reject("it has {} pixels; the limit is {}", rows.full_pixels, kMostPixels);
    }
    use(*decoder, rows.decoder_bytes + Resizer::CountBytes(rows, form));
  } catch (const Error& error) {
    Fail(error.code(), "cannot read the picture {}: {}", path, error.what());
  }
}

}  // namespace

bool HasPictureMagic(const std::string& path) {
  const InputFile file(path);
  return StartsWith(file, kJpegMagic) || StartsWith(file, kPngMagic);
}

int64_t PictureDecodingBytes(const std::string& path, const PictureForm& form) {
  int64_t needed = 0;
  WithDecoder(path, form, [&](PictureDecoder& /*decoder*/, int64_t bytes) { needed = bytes; });
  return needed;
}

void DecodePicture(const std::string& path, const PictureForm& form, int64_t most_bytes,
                   std::span<uint8_t> target) {
  WithDecoder(path, form, [&](PictureDecoder& decoder, int64_t bytes) {
    if (bytes > most_bytes) Reject("it has changed since the data was opened");
    Resizer resizer(decoder.rows(), form);
    decoder.Decode([&](int64_t row, const uint8_t* pixels) { resizer.AddRow(row, pixels); });
    resizer.Finish(target);
  });
}

}  // namespace snugfit
