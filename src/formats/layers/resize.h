#pragma once

#include <functional>

#include "graph/graph.h"

namespace snugfit {

enum class ResizeFilter : uint8_t { kNearest, kLinear, kCubic };
// Which neighbour is nearest.
enum class NearestRule : uint8_t { kDown, kUp, kHalfDown, kHalfUp };

struct Interpolation {
  ResizeFilter filter = ResizeFilter::kLinear;
  NearestRule rounding = NearestRule::kDown;
  double cubic_coefficient = -0.75;
  // Whether positions beyond the edge are left out of the average, or repeat the edge.
  bool exclude_outside = false;
  // Above 1, the filter is this much wider, which smooths what is scaled down.
  double widening = 1;
};

// Makes `axis` have `size` positions. Formats differ in where on the old axis a new position lies,
// down to the rounding of that sum, so `source_of` is theirs to give.
Value ResizeAxis(Value x, int64_t axis, int64_t size, const Interpolation& interpolation,
                 const std::function<double(int64_t position)>& source_of);

}  // namespace snugfit
