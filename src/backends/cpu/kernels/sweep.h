#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "graph/ops/window.h"

namespace snugfit::cpu {

struct Interval {
  int64_t begin = 0;
  int64_t end = 0;

  int64_t size() const { return end - begin; }
};

// Along one axis: position p sums tap t of the source at Source(p, t), times the weights at
// Weight(t), and goes to Target(p). Sources outside the image are padding.
struct SweepAxis {
  int64_t positions = 1;
  int64_t taps = 1;
  int64_t source_size = 1, source_first = 0, source_step = 1, tap_step = 1;
  int64_t weight_size = 1, weight_first = 0, weight_step = 1;
  int64_t target_size = 1, target_first = 0, target_step = 1;

  int64_t Source(int64_t p, int64_t t) const {
    return source_first + p * source_step + t * tap_step;
  }
  int64_t Weight(int64_t t) const { return weight_first + t * weight_step; }
  int64_t Target(int64_t p) const { return target_first + p * target_step; }

  // Those that fall inside the image.
  Interval TapsAt(int64_t p) const { return Inside(Source(p, 0), tap_step, taps); }
  Interval PositionsOf(int64_t t) const { return Inside(Source(0, t), source_step, positions); }
  // The positions whose taps all do.
  Interval Interior() const {
    const int64_t begin = PositionsOf(0).begin;
    return {begin, std::max(begin, PositionsOf(taps - 1).end)};
  }

 private:
  Interval Inside(int64_t first, int64_t step, int64_t count) const {
    // The fewest steps that go `distance` or further. Most calls need no division.
    const auto steps = [=](int64_t distance) {
      if (distance <= 0) return int64_t{0};
      if (distance > (count - 1) * step) return count;
      return step == 1 ? distance : (distance + step - 1) / step;
    };
    return {steps(-first), steps(source_size - first)};
  }
};

// A window's pass over an image. A convolution or a pool is one sweep. Its input gradient is one
// for each phase of the stride, each with just the taps that reach that phase, so no zero is
// multiplied.
struct Sweep {
  SweepAxis y;
  SweepAxis x;

  int64_t source_pixels() const { return y.source_size * x.source_size; }
  int64_t target_pixels() const { return y.target_size * x.target_size; }
  int64_t TargetPixel(int64_t row, int64_t column) const {
    return y.Target(row) * x.target_size + x.Target(column);
  }
  int64_t WeightTap(int64_t ty, int64_t tx) const {
    return y.Weight(ty) * x.weight_size + x.Weight(tx);
  }
};

// `height` and `width` are those of the window's input, in both directions.
Sweep ForwardSweep(const Window& window, int64_t height, int64_t width);
std::vector<Sweep> BackwardSweeps(const Window& window, int64_t height, int64_t width);

}  // namespace snugfit::cpu
