#include "data/pictures/picture_dataset.h"

#include <array>
#include <cmath>

#include "base/arithmetic.h"
#include "base/convert.h"
#include "base/random.h"
#include "data/pictures/picture_cache.h"
#include "data/stored_dataset.h"

namespace snugfit {
namespace {

// Readers keep this much on their stacks, and it holds a whole row.
constexpr int64_t kBandBytes = 12 * kKiB;
constexpr int64_t kMostSide = kBandBytes / 3;
constexpr int64_t kCropDivisor = 8;

using PixelValues = std::array<float, 256>;

std::vector<PixelValues> TabulatePixels(const PixelScaling& scaling, int64_t channels) {
  for (const size_t count : {scaling.mean.size(), scaling.deviation.size()}) {
    if (count == 1 || count == channels) continue;
    Reject("the pixel scaling has {} numbers, but the model's input has {} channels", count,
           channels);
  }
  std::vector<PixelValues> tables(channels);
  for (int64_t c = 0; c < channels; ++c) {
    const float mean = scaling.mean[c % scaling.mean.size()];
    const float deviation = scaling.deviation[c % scaling.deviation.size()];
    for (int pixel = 0; pixel < 256; ++pixel) {
      tables[c][pixel] = (static_cast<float>(pixel) - mean) / deviation;
      if (std::isfinite(tables[c][pixel]) && std::isfinite(deviation)) continue;
      Reject("pixels cannot be scaled with a mean of {} and a deviation of {}", mean, deviation);
    }
  }
  return tables;
}

class PictureDataset final : public Dataset {
 public:
  PictureDataset(const std::string& path, const PictureSettings& settings)
      : settings_(settings),
        values_(TabulatePixels(settings.pixels.value_or(PixelScaling{{0}, {1}}), form().channels)),
        list_(path, form()),
        cache_(list_, form(), settings.threads) {
    Shape shape = settings.sample_shape;
    shape.insert(shape.begin(), list_.size());
    columns_.push_back({"x", {settings.pixels ? DType::kFloat32 : DType::kUint8, shape}});
    if (!labels().empty()) columns_.push_back({"y", {DType::kInt32, {list_.size()}}});
  }

  const std::vector<Column>& columns() const override { return columns_; }
  std::span<const std::string> labels() const override { return list_.labels(); }
  std::optional<PixelScaling> pixel_scaling() const override { return settings_.pixels; }
  int64_t skipped_files() const override { return list_.skipped_files(); }
  int64_t working_bytes() const override { return list_.held_bytes() + cache_.working_bytes(); }
  bool augments() const override { return settings_.flip || settings_.crop; }

  void Prefetch(int64_t sample) const override {
    if (sample >= 0 && sample < list_.size()) cache_.Prefetch(sample);
  }

  void Read(int column, int64_t first, int64_t count, DType dtype, void* target) const override {
    RequireElements(*this, column, first, count);
    if (column != 0) {
      return ConvertElements(DType::kInt32, list_.classes().data() + first, dtype, target, count);
    }
    std::array<uint8_t, kBandBytes> band;
    auto* next = static_cast<std::byte*>(target);
    for (const int64_t end = first + count; first < end;) {
      const int64_t offset = first % form().bytes();
      const auto pixels =
          std::span(band).first(std::min({kBandBytes, end - first, form().bytes() - offset}));
      cache_.Read(first / form().bytes(), offset, pixels);
      next = Scale(pixels, offset, dtype, next);
      first += std::ssize(pixels);
    }
  }

  // A crop takes a window of the picture's own size, which repeats the edge where it juts out.
  void ReadAugmented(int column, int64_t sample, uint64_t draw, DType dtype,
                     void* target) const override {
    if (column != 0 || !augments()) {
      return Dataset::ReadAugmented(column, sample, draw, dtype, target);
    }
    RequireElements(*this, column, sample * form().bytes(), form().bytes());
    const uint64_t seed = RandomBits(draw, sample);
    const auto shift = [&](int64_t size, uint64_t counter) {
      const int64_t most = settings_.crop ? size / kCropDivisor : 0;
      return static_cast<int64_t>(RandomBits(seed, counter) % (2 * most + 1)) - most;
    };
    const Window window{shift(form().height, 0), shift(form().width, 1),
                        settings_.flip && RandomBits(seed, 2) % 2 == 1};
    auto* next = static_cast<std::byte*>(target);
    for (int64_t plane = 0; plane < (form().channels_first ? form().channels : 1); ++plane) {
      next = ReadPlane(sample, plane, window, dtype, next);
    }
  }

 private:
  struct Window {
    int64_t top;
    int64_t left;
    bool mirrored;
  };

  const PictureForm& form() const { return settings_.form; }

  std::byte* ReadPlane(int64_t sample, int64_t plane, const Window& window, DType dtype,
                       std::byte* target) const {
    const auto [height, width, channels, channels_first] = form();
    const int64_t depth = channels_first ? 1 : channels;
    const int64_t row_bytes = width * depth;
    std::array<uint8_t, kBandBytes> band;
    std::array<uint8_t, kBandBytes> row;
    int64_t band_top = 0;
    int64_t band_rows = 0;
    for (int64_t y = 0; y < height; ++y) {
      const int64_t source_y = std::clamp<int64_t>(y + window.top, 0, height - 1);
      if (source_y >= band_top + band_rows) {
        band_top = source_y;
        band_rows = std::min(kBandBytes / row_bytes, height - source_y);
        cache_.Read(sample, (plane * height + source_y) * row_bytes,
                    std::span(band).first(band_rows * row_bytes));
      }
      const uint8_t* source = &band[(source_y - band_top) * row_bytes];
      for (int64_t x = 0; x < width; ++x) {
        const int64_t source_x = window.left + (window.mirrored ? width - 1 - x : x);
        const uint8_t* pixel = source + std::clamp<int64_t>(source_x, 0, width - 1) * depth;
        for (int64_t c = 0; c < depth; ++c) row[x * depth + c] = pixel[c];
      }
      target =
          Scale(std::span(row).first(row_bytes), (plane * height + y) * row_bytes, dtype, target);
    }
    return target;
  }

  // `offset` is that of the pixels in their picture. Returns the end of what it wrote.
  std::byte* Scale(std::span<const uint8_t> pixels, int64_t offset, DType dtype,
                   std::byte* target) const {
    const int64_t area = form().height * form().width;
    const int64_t depth = form().channels_first ? 1 : form().channels;
    std::array<float, 1024> floats;
    while (!pixels.empty()) {
      int64_t count = std::min(std::ssize(pixels), std::ssize(floats));
      if (depth == 1) count = std::min(count, area - offset % area);
      for (int64_t first = 0; first < depth; ++first) {
        const PixelValues& values = values_[depth == 1 ? offset / area : (offset + first) % depth];
        for (int64_t i = first; i < count; i += depth) floats[i] = values[pixels[i]];
      }
      ConvertElements(DType::kFloat32, floats.data(), dtype, target, count);
      target += count * SizeOf(dtype);
      pixels = pixels.subspan(count);
      offset += count;
    }
    return target;
  }

  PictureSettings settings_;
  std::vector<PixelValues> values_;  // by channel
  PictureList list_;
  mutable PictureCache cache_;
  std::vector<Column> columns_;
};

}  // namespace

std::unique_ptr<Dataset> OpenPictures(const std::string& path, const PictureSettings& settings) {
  const PictureForm& form = settings.form;
  if (std::min(form.height, form.width) < 1 || std::max(form.height, form.width) > kMostSide) {
    Reject("pictures can be resized to at most {0}x{0}, not to {1}x{2}", kMostSide, form.height,
           form.width);
  }
  return std::make_unique<PictureDataset>(path, settings);
}

}  // namespace snugfit
