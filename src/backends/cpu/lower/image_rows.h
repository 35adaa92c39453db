#pragma once

#include "backends/cpu/kernels/sweep.h"
#include "backends/kernel.h"
#include "snugfit/array.h"

namespace snugfit::cpu {

// A tensor [..., H, W, C] as a stack of images.
struct Images {
  int64_t count, height, width, channels;

  static Images Of(const Shape& shape) {
    const auto end = shape.end();
    return {ElementCount({shape.begin(), end - 3}), end[-3], end[-2], end[-1]};
  }
  int64_t pixels() const { return count * height * width; }
};

// Cuts `all` at each multiple of `height`, and calls body(which multiple, the piece counted from
// it): for rows of a stack of images, the image and its rows.
template <class Body>
void ForEachPiece(Interval all, int64_t height, const Body& body) {
  while (all.begin < all.end) {
    const int64_t first = all.begin % height;
    const int64_t count = std::min(all.size(), height - first);
    body(all.begin / height, Interval{first, first + count});
    all.begin += count;
  }
}

// Calls body(sweep, image, rows of it) on all threads, to cover every target pixel. The sweeps of a
// gradient take turns on a few rows at a time, which they share in cache.
template <class Body>
void SweepImages(const KernelCall& call, const std::vector<Sweep>& sweeps, int64_t images,
                 int64_t channels, const Body& body) {
  if (sweeps.empty()) return;
  const Sweep& first = sweeps[0];
  const int64_t height = first.y.positions;
  const int64_t band = sweeps.size() == 1 ? height : 1;
  const int64_t row_elements = first.x.positions * channels * first.y.weight_size;
  call.ParallelRange(images * height, row_elements, [&](int64_t begin, int64_t end) {
    ForEachPiece({begin, end}, height, [&](int64_t image, Interval rows) {
      for (int64_t row = rows.begin; row < rows.end; row += band) {
        for (const Sweep& sweep : sweeps) {
          body(sweep, image, Interval{row, std::min({row + band, rows.end, sweep.y.positions})});
        }
      }
    });
  });
}

}  // namespace snugfit::cpu
