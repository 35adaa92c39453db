#include "data/pictures/decoder.h"
// It needs the types of <cstdio>.
#include <jpeglib.h>
// It needs the settings of <jpeglib.h>.
#include <jerror.h>

#include <algorithm>
#include <array>
#include <bit>
#include <deque>
#include <vector>

#include "base/arithmetic.h"
#include "data/spill_file.h"

namespace snugfit {
namespace {

constexpr int kMostScans = 500;  // encoders write about ten, and each passes over the picture
constexpr int64_t kMostHeldCoefficientBytes = 64 * kKiB;  // of a component
constexpr std::string_view kExifMark = {"Exif\0\0", 6};

// A progressive JPEG gathers all its coefficients before it gives a row: 36 MB or more for 12
// megapixels. libjpeg asks for a few rows of blocks at a time, so the others can wait in a file.
class CoefficientPlane {
 public:
  CoefficientPlane(int64_t blocks_per_row, int64_t rows) : row_size_(blocks_per_row * DCTSIZE2) {
    if (rows * row_size_ * sizeof(JCOEF) <= kMostHeldCoefficientBytes) Load(0, rows);
  }

  JBLOCKARRAY Access(int64_t first, int64_t count, bool writes) {
    if (first < first_ || first + count > first_ + std::ssize(rows_)) Load(first, count);
    changed_ |= writes;
    return &rows_[first - first_];
  }

 private:
  void Load(int64_t first, int64_t count) {
    const int64_t row_bytes = row_size_ * sizeof(JCOEF);
    if (changed_) spill_.Write(first_ * row_bytes, std::as_bytes(std::span(window_)));
    changed_ = false;
    first_ = first;
    window_.assign(count * row_size_, 0);
    const int64_t stored = std::clamp<int64_t>(spill_.size() / row_bytes - first, 0, count);
    spill_.Read(first * row_bytes,
                std::as_writable_bytes(std::span(window_).first(stored * row_size_)));
    rows_.resize(count);
    for (int64_t row = 0; row < count; ++row) {
      rows_[row] = reinterpret_cast<JBLOCKROW>(&window_[row * row_size_]);
    }
  }

  int64_t row_size_;
  int64_t first_ = 0;
  bool changed_ = false;
  std::vector<JCOEF> window_;
  std::vector<JBLOCKROW> rows_;
  SpillFile spill_;
};

class JpegDecoder final : public PictureDecoder {
 public:
  JpegDecoder() {
    jpeg_.err = jpeg_std_error(&errors_);
    errors_.error_exit = Refuse;
    errors_.emit_message = Warn;
    jpeg_.client_data = this;
  }
  ~JpegDecoder() override { jpeg_destroy_decompress(&jpeg_); }

  void Open(std::FILE* file, const PictureForm& wanted) {
    jpeg_create_decompress(&jpeg_);
    jpeg_.progress = &progress_;
    jpeg_.mem->request_virt_barray = AddPlane;
    jpeg_.mem->access_virt_barray = AccessPlane;
    jpeg_stdio_src(&jpeg_, file);
    jpeg_set_marker_processor(&jpeg_, JPEG_APP0 + 1, ReadExif);
    jpeg_read_header(&jpeg_, TRUE);
    jpeg_.do_block_smoothing = FALSE;  // it serves pictures that are still loading
    ChooseScale(wanted);
    if (jpeg_.out_color_space == JCS_RGB && wanted.channels == 1) {
      jpeg_.out_color_space = JCS_GRAYSCALE;
    }
    jpeg_calc_output_dimensions(&jpeg_);
    rows_.height = jpeg_.output_height;
    rows_.width = jpeg_.output_width;
    rows_.channels = jpeg_.out_color_space == JCS_GRAYSCALE ? 1 : 3;
    if (jpeg_.output_components != rows_.channels && jpeg_.out_color_space != JCS_CMYK) {
      Reject("it has {} colour components", jpeg_.output_components);
    }
    rows_.full_pixels = int64_t{jpeg_.image_height} * jpeg_.image_width;
    rows_.decoder_bytes = CountBytes();
  }

  void Decode(RowSink sink) override {
    jpeg_start_decompress(&jpeg_);
    std::vector<uint8_t> row(rows_.width * jpeg_.output_components);
    JSAMPROW pixels = row.data();
    for (int64_t y = 0; y < rows_.height; ++y) {
      jpeg_read_scanlines(&jpeg_, &pixels, 1);
      if (jpeg_.out_color_space == JCS_CMYK) InksToRgb(pixels);
      sink(y, pixels);
    }
  }

 private:
  template <class Info>
  static JpegDecoder& Of(Info info) {
    return *static_cast<JpegDecoder*>(info->client_data);
  }

  [[noreturn]] static void Refuse(j_common_ptr info) {
    std::array<char, JMSG_LENGTH_MAX> message{};
    info->err->format_message(info, message.data());
    Reject("{}", message.data());
  }

  // libjpeg would fill what is missing with grey. Its other warnings are of cameras' habits.
  static void Warn(j_common_ptr info, int level) {
    static constexpr std::array kHarmless = {JWRN_ADOBE_XFORM, JWRN_EXTRANEOUS_DATA,
                                             JWRN_JFIF_MAJOR, JWRN_NOT_SEQUENTIAL};
    if (level < 0 && !std::ranges::contains(kHarmless, info->err->msg_code)) Refuse(info);
  }

  static void LimitScans(j_common_ptr info) {
    if (Of(info).jpeg_.input_scan_number > kMostScans) Reject("it has over {} scans", kMostScans);
  }

  // jpeg_save_markers() would keep every such marker, and phones put megabytes of XMP in them.
  static boolean ReadExif(j_decompress_ptr info) {
    const auto next = [info] {
      if (info->src->bytes_in_buffer == 0) info->src->fill_input_buffer(info);
      --info->src->bytes_in_buffer;
      return *info->src->next_input_byte++;
    };
    const int high = next();
    std::string content(std::max((high << 8 | next()) - 2, 0), '\0');
    std::ranges::generate(content, next);
    DecodedRows& rows = Of(info).rows_;
    if (content.starts_with(kExifMark) && rows.orientation == 1 && rows.height == 0) {
      rows.orientation = ExifOrientation(std::string_view(content).substr(kExifMark.size()));
    }
    return TRUE;
  }

  static jvirt_barray_ptr AddPlane(j_common_ptr info, int /*pool*/, boolean /*zeroed*/,
                                   JDIMENSION blocks_per_row, JDIMENSION rows,
                                   JDIMENSION /*most_at_once*/) {
    return reinterpret_cast<jvirt_barray_ptr>(&Of(info).planes_.emplace_back(blocks_per_row, rows));
  }

  static JBLOCKARRAY AccessPlane(j_common_ptr /*info*/, jvirt_barray_ptr plane, JDIMENSION first,
                                 JDIMENSION count, boolean writes) {
    return reinterpret_cast<CoefficientPlane*>(plane)->Access(first, count, writes != 0);
  }

  void ChooseScale(const PictureForm& wanted) {
    const bool turned = rows_.lies_on_its_side();
    const int64_t spare = std::min(jpeg_.image_height / (turned ? wanted.width : wanted.height),
                                   jpeg_.image_width / (turned ? wanted.height : wanted.width));
    jpeg_.scale_num = 1;
    jpeg_.scale_denom = std::bit_floor(static_cast<uint32_t>(std::clamp<int64_t>(spare / 2, 1, 8)));
    rows_.exact_height = static_cast<double>(jpeg_.image_height) / jpeg_.scale_denom;
    rows_.exact_width = static_cast<double>(jpeg_.image_width) / jpeg_.scale_denom;
  }

  // Tables and a marker, then for each component a band of samples and one of coefficients.
  int64_t CountBytes() {
    int64_t bytes = 128 * kKiB;
    for (const jpeg_component_info& part : std::span(jpeg_.comp_info, jpeg_.num_components)) {
      bytes += (rows_.width + 64) * (jpeg_.max_v_samp_factor * (DCTSIZE + 3) + 1);
      if (jpeg_has_multiple_scans(&jpeg_) == 0) continue;
      const int64_t blocks = RoundUp(part.width_in_blocks, part.h_samp_factor) * part.v_samp_factor;
      bytes += std::max<int64_t>(blocks * sizeof(JBLOCK), kMostHeldCoefficientBytes);
    }
    return bytes;
  }

  // Adobe's inks are stored inverted, and everyone has followed it.
  void InksToRgb(uint8_t* pixels) const {
    for (int64_t x = 0; x < rows_.width; ++x) {
      const int key = pixels[4 * x + 3];
      for (int c = 0; c < 3; ++c) pixels[3 * x + c] = (pixels[4 * x + c] * key + 127) / 255;
    }
  }

  jpeg_decompress_struct jpeg_{};
  jpeg_error_mgr errors_{};
  jpeg_progress_mgr progress_{LimitScans};
  std::deque<CoefficientPlane> planes_;
};

}  // namespace

std::unique_ptr<PictureDecoder> OpenJpeg(std::FILE* file, const PictureForm& wanted) {
  auto decoder = std::make_unique<JpegDecoder>();
  decoder->Open(file, wanted);
  return decoder;
}

}  // namespace snugfit
