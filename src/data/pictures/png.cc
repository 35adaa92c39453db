#include <png.h>

#include <algorithm>
#include <new>
#include <vector>

#include "base/arithmetic.h"
#include "data/pictures/decoder.h"

namespace snugfit {
namespace {

class PngDecoder final : public PictureDecoder {
 public:
  ~PngDecoder() override { png_destroy_read_struct(&png_, &info_, nullptr); }

  void Open(std::FILE* file) {
    png_ = png_create_read_struct(
        PNG_LIBPNG_VER_STRING, nullptr,
        [](png_structp, png_const_charp message) { Reject("{}", message); },
        [](png_structp, png_const_charp) {});
    info_ = png_create_info_struct(png_);
    if (info_ == nullptr) throw std::bad_alloc();
    png_set_read_fn(png_, file, [](png_structp png, png_bytep target, size_t bytes) {
      if (std::fread(target, 1, bytes, static_cast<std::FILE*>(png_get_io_ptr(png))) != bytes) {
        Reject("it is truncated");
      }
    });
    // Texts and colour profiles would be inflated and kept.
    png_set_keep_unknown_chunks(png_, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
    png_set_keep_unknown_chunks(png_, PNG_HANDLE_CHUNK_AS_DEFAULT,
                                reinterpret_cast<png_const_bytep>("eXIf"), 1);
    png_read_info(png_, info_);

    rows_.exact_height = rows_.height = png_get_image_height(png_, info_);
    rows_.exact_width = rows_.width = png_get_image_width(png_, info_);
    rows_.channels = (png_get_color_type(png_, info_) & PNG_COLOR_MASK_COLOR) != 0 ? 3 : 1;
    rows_.full_pixels = rows_.height * rows_.width;
    png_uint_32 exif_bytes = 0;
    png_bytep exif = nullptr;
    if (png_get_eXIf_1(png_, info_, &exif_bytes, &exif) != 0) {
      rows_.orientation = ExifOrientation({reinterpret_cast<const char*>(exif), exif_bytes});
    }
    // zlib's window, libpng's two rows of up to eight bytes a pixel, and ours.
    rows_.decoder_bytes = 64 * kKiB + 2 * int64_t{exif_bytes} + 20 * rows_.width;
  }

  void Decode(RowSink sink) override {
    png_set_expand(png_);
    png_set_scale_16(png_);
    png_set_strip_alpha(png_);
    const int passes = png_set_interlace_handling(png_);
    png_read_update_info(png_, info_);
    std::vector<uint8_t> row(rows_.width * rows_.channels);
    Ensure(png_get_rowbytes(png_, info_) == row.size(), "a PNG's rows have a byte a channel");
    for (int pass = 0; pass < passes; ++pass) {
      for (int64_t y = 0; y < rows_.height; ++y) {
        const bool has_pixels = passes == 1 || PNG_ROW_IN_INTERLACE_PASS(y, pass) != 0;
        if (passes > 1 && has_pixels) std::ranges::fill(row, 0);
        png_read_row(png_, row.data(), nullptr);
        if (has_pixels) sink(y, row.data());
      }
    }
  }

 private:
  png_structp png_ = nullptr;
  png_infop info_ = nullptr;
};

}  // namespace

std::unique_ptr<PictureDecoder> OpenPng(std::FILE* file) {
  auto decoder = std::make_unique<PngDecoder>();
  decoder->Open(file);
  return decoder;
}

}  // namespace snugfit
