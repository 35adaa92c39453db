#include "formats/layers/resize.h"

#include <cmath>

#include "base/fail.h"
#include "graph/ops/checks.h"
#include "graph/ops/resample.h"

namespace snugfit {
namespace {

double Round(double source, NearestRule rounding) {
  if (rounding == NearestRule::kDown) return std::floor(source);
  if (rounding == NearestRule::kUp) return std::ceil(source);
  return rounding == NearestRule::kHalfDown ? std::ceil(source - 0.5) : std::floor(source + 0.5);
}

// Keys' cubic convolution kernel.
double Cubic(double distance, double a) {
  if (distance <= 1) return ((a + 2) * distance - (a + 3)) * distance * distance + 1;
  return distance < 2 ? (((distance - 5) * distance + 8) * distance - 4) * a : 0;
}

int32_t Within(double position, int64_t size) {
  return static_cast<int32_t>(std::clamp(position, 0.0, static_cast<double>(size - 1)));
}

std::vector<Tap> FilterTaps(double source, int64_t size, const Interpolation& interpolation) {
  const bool cubic = interpolation.filter == ResizeFilter::kCubic;
  const double radius = (cubic ? 2 : 1) * interpolation.widening;
  std::vector<Tap> taps;
  double total = 0;
  const auto last = static_cast<int64_t>(std::floor(source + radius));
  for (auto position = static_cast<int64_t>(std::ceil(source - radius)); position <= last;
       ++position) {
    if (interpolation.exclude_outside && (position < 0 || position >= size)) continue;
    const double distance = std::abs(position - source) / interpolation.widening;
    const double weight = cubic ? Cubic(distance, interpolation.cubic_coefficient) : 1 - distance;
    const int32_t read = Within(position, size);
    if (taps.empty() || taps.back().position != read) taps.push_back({read, 0});
    taps.back().weight += static_cast<float>(weight);
    total += weight;
  }
  if (total == 0) return {};
  for (Tap& tap : taps) tap.weight = static_cast<float>(tap.weight / total);
  return taps;
}

}  // namespace

Value ResizeAxis(Value x, int64_t axis, int64_t size, const Interpolation& interpolation,
                 const std::function<double(int64_t)>& source_of) {
  const int64_t old_size = x.dim(NormalizeAxis(axis, x.rank()));
  return Resample(x, axis, size, [&](int64_t position) -> std::vector<Tap> {
    const double source = source_of(position);
    constexpr double kFarthest = SparseMatrix::kMaxEntries;
    if (old_size == 0 || !(std::abs(source) <= kFarthest && interpolation.widening <= kFarthest)) {
      Reject("resizing reads position {} of an axis of {}", source, old_size);
    }
    if (interpolation.filter != ResizeFilter::kNearest) {
      return FilterTaps(source, old_size, interpolation);
    }
    return {{Within(Round(source, interpolation.rounding), old_size)}};
  });
}

}  // namespace snugfit
