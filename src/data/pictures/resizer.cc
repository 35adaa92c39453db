#include "data/pictures/resizer.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "base/arithmetic.h"
#include "data/widen_pixels.h"

namespace snugfit {
namespace {

// SSE2 and NEON both have it, and a colour pixel has no use for a wider one.
using Quad = float __attribute__((vector_size(16)));
constexpr int64_t kQuadLanes = sizeof(Quad) / sizeof(float);

template <class Lanes>
Lanes LoadLanes(const float* source) {
  Lanes lanes;
  std::memcpy(&lanes, source, sizeof(lanes));
  return lanes;
}

template <class Lanes>
void StoreLanes(Lanes lanes, float* target) {
  std::memcpy(target, &lanes, sizeof(lanes));
}

uint8_t RoundToPixel(float value) { return static_cast<uint8_t>(std::min(value + 0.5F, 255.0F)); }

}  // namespace

Resizer::Taps::Taps(int64_t source_size, double exact_size, int64_t size) {
  const double step = exact_size / static_cast<double>(size);
  const double reach = std::max(step, 1.0);
  runs.reserve(size);
  weights.reserve(2 * source_size + 3 * size);
  for (int64_t place = 0; place < size; ++place) {
    const double centre = (static_cast<double>(place) + 0.5) * step;
    const int64_t first = std::max<int64_t>(std::llround(centre - reach), 0);
    const int64_t end = std::min<int64_t>(std::llround(centre + reach), source_size);
    runs.push_back({first, end - first, std::ssize(weights)});
    float total = 0;
    for (int64_t i = first; i < end; ++i) {
      const double distance = std::abs(static_cast<double>(i) + 0.5 - centre);
      total += weights.emplace_back(std::max(1 - distance / reach, 0.0));
    }
    for (float& weight : std::span(weights).last(end - first)) weight /= total;
  }
}

Resizer::Resizer(const DecodedRows& source, const PictureForm& form)
    : source_(source),
      form_(form),
      down_(source.height, source.exact_height,
            source.lies_on_its_side() ? form.width : form.height),
      across_(source.width, source.exact_width,
              source.lies_on_its_side() ? form.height : form.width),
      widened_(source.width * source.channels + 1),
      narrowed_(RoundUp(std::ssize(across_.runs) * source.channels + 1, kQuadLanes)),
      sums_(down_.runs.size() * narrowed_.size()) {}

int64_t Resizer::CountBytes(const DecodedRows& source, const PictureForm& form) {
  const int64_t places = form.height + form.width;
  const int64_t rows = (form.height * form.width + source.width) * source.channels;
  const int64_t floats = rows + 2 * (source.height + source.width) + (6 + kQuadLanes) * places;
  return floats * sizeof(float) + places * sizeof(Taps::Run);
}

template <class Pixel>
void Resizer::Narrow() {
  const int64_t channels = source_.channels;
  float* target = narrowed_.data();
  for (const Taps::Run& run : across_.runs) {
    const float* pixel = &widened_[run.first * channels];
    Pixel sum{};
    for (const float weight : std::span(across_.weights).subspan(run.weights, run.count)) {
      sum += weight * LoadLanes<Pixel>(pixel);
      pixel += channels;
    }
    StoreLanes(sum, target);
    target += channels;
  }
}

void Resizer::AddRow(int64_t row, const uint8_t* pixels) {
  WidenPixels(reinterpret_cast<const std::byte*>(pixels),
              reinterpret_cast<std::byte*>(widened_.data()), source_.width * source_.channels);
  source_.channels == 1 ? Narrow<float>() : Narrow<Quad>();
  const std::span<const float> values = narrowed_;
  const auto ends_above = [row](const Taps::Run& run) { return run.first + run.count <= row; };
  for (auto run = std::ranges::partition_point(down_.runs, ends_above);
       run != down_.runs.end() && run->first <= row; ++run) {
    const float weight = down_.weights[run->weights + row - run->first];
    float* sums = &sums_[(run - down_.runs.begin()) * values.size()];
    for (size_t i = 0; i < values.size(); i += kQuadLanes) {
      StoreLanes(LoadLanes<Quad>(sums + i) + weight * LoadLanes<Quad>(&values[i]), sums + i);
    }
  }
}

const float* Resizer::UprightPixel(int64_t y, int64_t x) const {
  const int turn = source_.orientation;
  if (source_.lies_on_its_side()) std::swap(y, x);
  if (turn == 3 || turn == 4 || turn == 6 || turn == 7) y = std::ssize(down_.runs) - 1 - y;
  if (turn == 2 || turn == 3 || turn == 7 || turn == 8) x = std::ssize(across_.runs) - 1 - x;
  return &sums_[y * narrowed_.size() + x * source_.channels];
}

void Resizer::Finish(std::span<uint8_t> target) const {
  const auto [height, width, channels, channels_first] = form_;
  const int64_t target_step = channels_first ? 1 : channels;
  const bool to_grey = source_.channels > channels;
  for (int64_t y = 0; y < height; ++y) {
    const float* first = UprightPixel(y, 0);
    const int64_t step = width > 1 ? UprightPixel(y, 1) - first : 0;
    for (int64_t c = 0; c < channels; ++c) {
      const float* values = source_.channels == 1 ? first : first + c;
      uint8_t* row = &target[y * width * target_step + (channels_first ? c * height * width : c)];
      for (int64_t x = 0; x < width; ++x) {
        const float* at = values + x * step;
        // By ITU-R 601.
        row[x * target_step] =
            RoundToPixel(to_grey ? 0.299F * at[0] + 0.587F * at[1] + 0.114F * at[2] : *at);
      }
    }
  }
}

}  // namespace snugfit
