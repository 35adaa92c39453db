#include "backends/cpu/lower/conv_shape.h"

#include "backends/cpu/lower/lowering.h"
#include "backends/cpu/lower/panels.h"
#include "backends/cpu/lower/patches.h"

namespace snugfit::cpu {

ConvShape::ConvShape(const op::Conv& conv, const Shape& x_shape, int64_t output_channels)
    : window(conv.window), groups(conv.groups) {
  if (conv.dense || window == Window{}) {
    x = {1, ElementCount({x_shape.begin(), x_shape.end() - 1}), 1, x_shape.back()};
    y = x;
  } else {
    x = Images::Of(x_shape);
    y = {x.count, window[0].OutputSize(x.height), window[1].OutputSize(x.width)};
  }
  y.channels = output_channels;
}

Sweep ConvShape::Forward() const {
  return window == Window{} ? PointwiseSweep(x.height) : ForwardSweep(window, x.height, x.width);
}

std::vector<Sweep> ConvShape::Backward() const {
  return window == Window{} ? std::vector{Forward()} : BackwardSweeps(window, x.height, x.width);
}

Layout ConvShape::WeightLayout() const {
  if (!depthwise()) return PanelLayout(groups, y.channels / groups, depth());
  Layout layout = PanelLayout(1, y.channels, taps());
  layout.panel = layout.padded_columns();
  return layout;
}

int64_t ConvShape::BlockPixels() const {
  constexpr int64_t kBlockFloats = 32 * kKiB;
  // The floor pays for fetching or transposing a panel of weights for each block.
  return std::max<int64_t>(kBlockFloats / (x.channels + y.channels), 256);
}

double ConvShape::Work() const {
  const auto weights = static_cast<double>(WeightLayout().Bytes({})) / sizeof(float);
  const auto moved = static_cast<double>(activations());
  // Depthwise loads an operand for each multiply-add.
  return (depthwise() ? 3 : 2) * weights * static_cast<double>(y.pixels()) +
         kWorkPerElement * (moved + weights);
}

double ConvShape::Bf16Saving(int64_t run_length) const {
  const int64_t pairs = run_length / 2;
  return Flops() * static_cast<double>(pairs) /
         static_cast<double>(std::max<int64_t>(run_length, 1));
}

}  // namespace snugfit::cpu
