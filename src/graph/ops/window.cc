#include "graph/ops/window.h"

#include "base/arithmetic.h"
#include "graph/ops/checks.h"

namespace snugfit {
namespace {

void RequireSensible(const WindowAxis& axis) {
  constexpr int64_t kLimit = int64_t{1} << 30;
  const auto [least, most] = std::minmax({axis.size, axis.stride, axis.dilation});
  if (least < 1 || most > kLimit) {
    Reject("window size {}, stride {} and dilation {} must each be from 1 to 2^30", axis.size,
           axis.stride, axis.dilation);
  }
  if (std::min(axis.pad_before, axis.pad_after) < 0 ||
      std::max(axis.pad_before, axis.pad_after) > kLimit) {
    Reject("padding {} and {} must each be from 0 to 2^30", axis.pad_before, axis.pad_after);
  }
}

}  // namespace

int64_t WindowAxis::OutputSize(int64_t input_size) const {
  RequireSensible(*this);
  const int64_t padded = input_size + pad_before + pad_after;
  if (padded < extent()) {
    Reject("a window that spans {} does not fit in an axis of {}", extent(), padded);
  }
  return (padded - extent()) / stride + 1;
}

void WindowAxis::PadSame(int64_t input_size) {
  RequireSensible(*this);
  const int64_t needed = (CeilDiv(input_size, stride) - 1) * stride + extent();
  const int64_t total = std::max<int64_t>(needed - input_size, 0);
  pad_before = total / 2;
  pad_after = total - pad_before;
}

Shape SlideWindow(const Window& window, const TensorType& image) {
  RequireRankAtLeast(image, 3);
  Shape shape = image.shape;
  for (int axis = 0; axis < 2; ++axis) {
    int64_t& size = shape[image.rank() - 3 + axis];
    size = window[axis].OutputSize(size);
  }
  return shape;
}

}  // namespace snugfit
