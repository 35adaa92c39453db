#include "backends/cpu/kernels/sweep.h"

#include <numeric>

#include "base/arithmetic.h"

namespace snugfit::cpu {
namespace {

SweepAxis Forward(const WindowAxis& window, int64_t input_size) {
  SweepAxis axis;
  axis.positions = axis.target_size = window.OutputSize(input_size);
  axis.taps = axis.weight_size = window.size;
  axis.source_size = input_size;
  axis.source_first = -window.pad_before;
  axis.source_step = window.stride;
  axis.tap_step = window.dilation;
  return axis;
}

// Input i was read by output (i + pad - k * dilation) / stride, through each tap k for which that
// is whole. Those taps are evenly spaced, and are taken last first so that the sources ascend.
SweepAxis Backward(const WindowAxis& window, int64_t input_size, int64_t phase) {
  const int64_t common = std::gcd(window.stride, window.dilation);
  const auto distance = [&](int64_t k) { return phase + window.pad_before - k * window.dilation; };
  int64_t last_tap = window.size - 1;
  while (last_tap >= 0 && distance(last_tap) % window.stride != 0) --last_tap;

  SweepAxis axis;
  axis.positions = CeilDiv(input_size - phase, window.stride);
  axis.target_size = input_size;
  axis.target_first = phase;
  axis.target_step = window.stride;
  axis.weight_size = window.size;
  axis.weight_first = last_tap;
  axis.weight_step = -window.stride / common;
  axis.taps = last_tap < 0 ? 0 : last_tap / -axis.weight_step + 1;
  axis.source_size = window.OutputSize(input_size);
  axis.source_first = last_tap < 0 ? 0 : distance(last_tap) / window.stride;
  axis.tap_step = window.dilation / common;
  return axis;
}

}  // namespace

Sweep ForwardSweep(const Window& window, int64_t height, int64_t width) {
  return {Forward(window[0], height), Forward(window[1], width)};
}

std::vector<Sweep> BackwardSweeps(const Window& window, int64_t height, int64_t width) {
  std::vector<Sweep> sweeps;
  for (int64_t y = 0; y < std::min(window[0].stride, height); ++y) {
    for (int64_t x = 0; x < std::min(window[1].stride, width); ++x) {
      sweeps.push_back({Backward(window[0], height, y), Backward(window[1], width, x)});
    }
  }
  return sweeps;
}

}  // namespace snugfit::cpu
