#pragma once

#include <array>
#include <cstdint>

#include "snugfit/array.h"

namespace snugfit {

// How a window slides along one axis of an image.
struct WindowAxis {
  int64_t size = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t pad_before = 0;
  int64_t pad_after = 0;

  int64_t extent() const { return (size - 1) * dilation + 1; }
  // Rejects attributes that make no sense, and a window larger than the padded input.
  int64_t OutputSize(int64_t input_size) const;
  // Pads so that the output has ceil(input_size / stride) positions; an odd one goes after.
  void PadSame(int64_t input_size);
  bool operator==(const WindowAxis&) const = default;
};

using Window = std::array<WindowAxis, 2>;  // height, width

// [..., H, W, C] to [..., output H, output W, C].
Shape SlideWindow(const Window& window, const TensorType& image);

}  // namespace snugfit
