#include "data/pictures/resizer.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace snugfit {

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
      narrowed_(across_.runs.size() * source.channels),
      sums_(down_.runs.size() * narrowed_.size()) {}

int64_t Resizer::CountBytes(const DecodedRows& source, const PictureForm& form) {
  const int64_t places = form.height + form.width;
  const int64_t floats =
      form.height * form.width * source.channels + 2 * (source.height + source.width) + 6 * places;
  return floats * sizeof(float) + places * sizeof(Taps::Run);
}

template <int kChannels>
void Resizer::Narrow(const uint8_t* pixels) {
  float* target = narrowed_.data();
  for (const Taps::Run& run : across_.runs) {
    const uint8_t* pixel = pixels + run.first * kChannels;
    std::array<float, kChannels> sums{};
    for (const float weight : std::span(across_.weights).subspan(run.weights, run.count)) {
#pragma GCC unroll 3
      for (float& sum : sums) sum += weight * static_cast<float>(*pixel++);
    }
    target = std::ranges::copy(sums, target).out;
  }
}

void Resizer::AddRow(int64_t row, const uint8_t* pixels) {
  source_.channels == 1 ? Narrow<1>(pixels) : Narrow<3>(pixels);
  const auto ends_above = [row](const Taps::Run& run) { return run.first + run.count <= row; };
  for (auto run = std::ranges::partition_point(down_.runs, ends_above);
       run != down_.runs.end() && run->first <= row; ++run) {
    const float weight = down_.weights[run->weights + row - run->first];
    float* sum = &sums_[(run - down_.runs.begin()) * narrowed_.size()];
    for (const float value : narrowed_) *sum++ += weight * value;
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
  const int64_t pixel_stride = form_.channels_first ? 1 : form_.channels;
  const int64_t channel_stride = form_.channels_first ? form_.height * form_.width : 1;
  for (int64_t y = 0; y < form_.height; ++y) {
    for (int64_t x = 0; x < form_.width; ++x) {
      const float* pixel = UprightPixel(y, x);
      for (int64_t c = 0; c < form_.channels; ++c) {
        float value = pixel[source_.channels == 1 ? 0 : c];
        if (source_.channels > form_.channels) {
          value = 0.299F * pixel[0] + 0.587F * pixel[1] + 0.114F * pixel[2];  // ITU-R 601
        }
        target[(y * form_.width + x) * pixel_stride + c * channel_stride] =
            static_cast<uint8_t>(std::min(value + 0.5F, 255.0F));
      }
    }
  }
}

}  // namespace snugfit
