#include "backends/cpu/kernels/winograd.h"

#include <numbers>

#include "base/arithmetic.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/winograd.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/kernels/sink-inl.h"

HWY_BEFORE_NAMESPACE();
namespace snugfit::cpu::HWY_NAMESPACE {
namespace {

// The polynomials are evaluated at 0, +-a, +-b and infinity. With a = 1 / b = sqrt(1/2) rather than
// the usual 1 and 2, the coefficients stay near 1, which loses less to rounding at the same cost.
constexpr float kB = std::numbers::sqrt2_v<float>;
constexpr float kA = kB / 2;
constexpr float kAA = 0.5F;
constexpr float kBB = 2;
// One over the product of a point's distances to the others.
constexpr float kScaleA = 1 / (2 * kAA * (kAA - kBB));
constexpr float kScaleB = 1 / (2 * kBB * (kBB - kAA));

template <int N>
struct Line {
  Vec at[N];
};

HWY_INLINE Vec Plus(Vec sum, float factor, Vec value) {
  return hn::MulAdd(Splat(factor), value, sum);
}
HWY_INLINE Vec Minus(Vec sum, float factor, Vec value) {
  return hn::NegMulAdd(Splat(factor), value, sum);
}

HWY_INLINE Line<6> TimesBt(const Line<6>& line) {
  const Vec* x = line.at;
  const Vec even_a = Minus(x[4], kBB, x[2]), odd_a = Minus(x[3], kBB, x[1]);
  const Vec even_b = Minus(x[4], kAA, x[2]), odd_b = Minus(x[3], kAA, x[1]);
  return {{Minus(x[0] + x[4], kAA + kBB, x[2]), Plus(even_a, kA, odd_a), Minus(even_a, kA, odd_a),
           Plus(even_b, kB, odd_b), Minus(even_b, kB, odd_b), Minus(x[1] + x[5], kAA + kBB, x[3])}};
}

HWY_INLINE Line<6> TimesG(const Line<3>& line) {
  const Vec* w = line.at;
  const Vec even_a = Plus(w[0], kAA, w[2]) * Splat(kScaleA);
  const Vec even_b = Plus(w[0], kBB, w[2]) * Splat(kScaleB);
  return {{w[0], Plus(even_a, kA * kScaleA, w[1]), Minus(even_a, kA * kScaleA, w[1]),
           Plus(even_b, kB * kScaleB, w[1]), Minus(even_b, kB * kScaleB, w[1]), w[2]}};
}

HWY_INLINE Line<3> TimesGt(const Line<6>& line) {
  const Vec* u = line.at;
  const Vec even_a = u[1] + u[2], even_b = u[3] + u[4];
  return {{Plus(Plus(u[0], kScaleA, even_a), kScaleB, even_b),
           Plus((u[1] - u[2]) * Splat(kA * kScaleA), kB * kScaleB, u[3] - u[4]),
           Plus(Plus(u[5], kAA * kScaleA, even_a), kBB * kScaleB, even_b)}};
}

HWY_INLINE Line<4> TimesAt(const Line<6>& line) {
  const Vec* m = line.at;
  const Vec even_a = m[1] + m[2], odd_a = m[1] - m[2];
  const Vec even_b = m[3] + m[4], odd_b = m[3] - m[4];
  return {{m[0] + even_a + even_b, Plus(odd_a * Splat(kA), kB, odd_b),
           Plus(even_a * Splat(kAA), kBB, even_b),
           Plus(Plus(m[5], kA * kAA, odd_a), kB * kBB, odd_b)}};
}

HWY_INLINE Line<6> TimesA(const Line<4>& line) {
  const Vec* y = line.at;
  const Vec even_a = Plus(y[0], kAA, y[2]), odd_a = Plus(y[1], kAA, y[3]);
  const Vec even_b = Plus(y[0], kBB, y[2]), odd_b = Plus(y[1], kBB, y[3]);
  return {{y[0], Plus(even_a, kA, odd_a), Minus(even_a, kA, odd_a), Plus(even_b, kB, odd_b),
           Minus(even_b, kB, odd_b), y[3]}};
}

// Applies `Times` to both axes of a square: load(i, j) gives its elements, and store(i, line) takes
// the rows of the result.
template <int In, int Out, Line<Out> (*Times)(const Line<In>&), class LoadAt, class StoreRow>
HWY_INLINE void TransformSquare(const LoadAt& load, const StoreRow& store) {
  Line<In> halfway[Out];
  SNUGFIT_UNROLL for (int j = 0; j < In; ++j) {
    Line<In> column;
    SNUGFIT_UNROLL for (int i = 0; i < In; ++i) column.at[i] = load(i, j);
    const Line<Out> result = Times(column);
    SNUGFIT_UNROLL for (int i = 0; i < Out; ++i) halfway[i].at[j] = result.at[i];
  }
  SNUGFIT_UNROLL for (int i = 0; i < Out; ++i) store(i, Times(halfway[i]));
}

// Row i of a square of points, whose first is at `first`.
HWY_INLINE void StorePoints(const Line<6>& line, int i, float* first, int64_t point_stride) {
  SNUGFIT_UNROLL for (int j = 0; j < 6; ++j) Store(line.at[j], first + (i * 6 + j) * point_stride);
}

// Calls body(its row in the point matrices, image, first y, first x) for each tile.
template <class Body>
HWY_INLINE void ForEachTile(const Tiles& tiles, const Body& body) {
  const int64_t across = CeilDiv(tiles.sweep.x.positions, kWinogradTile);
  const int64_t down = CeilDiv(tiles.sweep.y.positions, kWinogradTile);
  int64_t x = tiles.numbers.begin % across;
  int64_t y = tiles.numbers.begin / across % down;
  int64_t image = tiles.numbers.begin / across / down;
  for (int64_t row = 0; row < tiles.numbers.size(); ++row) {
    body(row, image, y * kWinogradTile, x * kWinogradTile);
    if (++x < across) continue;
    x = 0;
    if (++y < down) continue;
    y = 0;
    ++image;
  }
}

// A stack of images, of which `columns` channels are read.
struct Pixels {
  const float* data;
  int64_t height, width, stride, columns;
};

// Transforms the square of pixels from (top, left) on. Those outside the image count as zero.
template <int In, Line<6> (*Times)(const Line<In>&)>
HWY_INLINE void TransformPixels(const Pixels& pixels, int64_t image, int64_t top, int64_t left,
                                float* points, int64_t point_stride) {
  const int64_t stride = pixels.stride;
  const int64_t pitch = pixels.width * stride;
  const int64_t first = (image * pixels.height + top) * pitch + left * stride;
  const bool inside =
      top >= 0 && left >= 0 && top + In <= pixels.height && left + In <= pixels.width;
  int64_t column = 0;
  const auto store = [&](int i, const Line<6>& line)
                         HWY_ATTR { StorePoints(line, i, points + column, point_stride); };
  for (; inside && column + kLanes <= pixels.columns; column += kLanes) {
    const float* from = pixels.data + first + column;
    const auto load = [=](int i, int j) HWY_ATTR { return Load(from + i * pitch + j * stride); };
    TransformSquare<In, 6, Times>(load, store);
  }
  for (; column < pixels.columns; column += kLanes) {
    const int64_t lanes = std::min(kLanes, pixels.columns - column);
    const auto load = [=](int i, int j) HWY_ATTR {
      if (static_cast<uint64_t>(top + i) >= static_cast<uint64_t>(pixels.height) ||
          static_cast<uint64_t>(left + j) >= static_cast<uint64_t>(pixels.width)) {
        return Zeros();
      }
      return Load(pixels.data + (first + column + i * pitch + j * stride), lanes);
    };
    TransformSquare<In, 6, Times>(load, store);
  }
}

// The part of a tile that lies in the image, with its first pixel at `pixel`.
struct Corner {
  int64_t pixel, width, rows, columns;
};

HWY_NOINLINE void PourRagged(Tile<16, 1>& tile, const Corner& corner, int64_t column, int64_t lanes,
                             const Sink& sink) {
  for (int64_t i = 0; i < corner.rows; ++i) {
    for (int64_t j = 0; j < corner.columns; ++j) {
      PourVector(tile.at[i * 4 + j][0], sink, corner.pixel + i * corner.width + j, column, lanes);
    }
  }
}

HWY_INLINE void PourTile(const float* points, int64_t point_stride, const Corner& corner,
                         int64_t column, int64_t lanes, const Sink& sink) {
  Tile<16, 1> tile;
  TransformSquare<6, 4, TimesAt>([=](int i, int j)
                                     HWY_ATTR { return Load(points + (i * 6 + j) * point_stride); },
                                 [&](int i, const Line<4>& line) HWY_ATTR {
                                   for (int j = 0; j < 4; ++j) tile.at[i * 4 + j][0] = line.at[j];
                                 });
  if (corner.rows == 4 && corner.columns == 4 && lanes == kLanes) {
    const auto row_of = [&](int r) { return corner.pixel + r / 4 * corner.width + r % 4; };
    tile.Pour(sink, row_of, column, kLanes);
  } else {
    Tile<16, 1> spilled = tile;
    PourRagged(spilled, corner, column, lanes, sink);
  }
}

}  // namespace

void TransformSources(const Tiles& tiles, const float* source, int64_t channels,
                      const PointMatrices& points) {
  const Sweep sweep = tiles.sweep;
  const Pixels pixels{source, sweep.y.source_size, sweep.x.source_size, channels, channels};
  ForEachTile(tiles, [=](int64_t row, int64_t image, int64_t y, int64_t x) HWY_ATTR {
    TransformPixels<6, TimesBt>(pixels, image, y + sweep.y.source_first, x + sweep.x.source_first,
                                points.Row(0, row), points.point_stride);
  });
}

void TransformGradients(const Tiles& tiles, const float* dy, int64_t stride, int64_t columns,
                        const PointMatrices& points) {
  const Pixels pixels{dy, tiles.sweep.y.positions, tiles.sweep.x.positions, stride, columns};
  ForEachTile(tiles, [=](int64_t row, int64_t image, int64_t y, int64_t x) HWY_ATTR {
    TransformPixels<4, TimesA>(pixels, image, y, x, points.Row(0, row), points.point_stride);
  });
}

void PourTargets(const Tiles& tiles, const PointMatrices& points, int64_t columns,
                 const Sink& sink) {
  const int64_t height = tiles.sweep.y.positions;
  const int64_t width = tiles.sweep.x.positions;
  ForEachTile(tiles, [=](int64_t row, int64_t image, int64_t y, int64_t x) HWY_ATTR {
    const Corner corner{(image * height + y) * width + x, width,
                        std::min(kWinogradTile, height - y), std::min(kWinogradTile, width - x)};
    for (int64_t column = 0; column < columns; column += kLanes) {
      PourTile(points.Row(0, row) + column, points.point_stride, corner, column,
               std::min(kLanes, columns - column), sink);
    }
  });
}

void TransformWeights(const float* taps, int64_t tap_stride, int64_t count,
                      const PointMatrices& points) {
  const PointMatrices to = points;
  for (int64_t at = 0; at < count; at += kLanes) {
    TransformSquare<3, 6, TimesG>(
        [=](int i, int j) HWY_ATTR { return Load(taps + at + (i * 3 + j) * tap_stride); },
        [=](int i, const Line<6>& line)
            HWY_ATTR { StorePoints(line, i, to.data + at, to.point_stride); });
  }
}

void UntransformWeights(const PointMatrices& points, int64_t count, float* taps, int64_t tap_stride,
                        bool accumulate) {
  const PointMatrices from = points;
  for (int64_t at = 0; at < count; at += kLanes) {
    TransformSquare<6, 3, TimesGt>([=](int i, int j)
                                       HWY_ATTR { return Load(from.Row(i * 6 + j, 0) + at); },
                                   [=](int i, const Line<3>& line) HWY_ATTR {
                                     for (int j = 0; j < 3; ++j) {
                                       float* to = taps + at + (i * 3 + j) * tap_stride;
                                       Store(accumulate ? line.at[j] + Load(to) : line.at[j], to);
                                     }
                                   });
  }
}

}  // namespace snugfit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace snugfit::cpu {

void TransformSources(const Tiles& tiles, const float* source, int64_t channels,
                      const PointMatrices& points) {
  SNUGFIT_DISPATCH(TransformSources)(tiles, source, channels, points);
}

void TransformGradients(const Tiles& tiles, const float* dy, int64_t stride, int64_t columns,
                        const PointMatrices& points) {
  SNUGFIT_DISPATCH(TransformGradients)(tiles, dy, stride, columns, points);
}

void PourTargets(const Tiles& tiles, const PointMatrices& points, int64_t columns,
                 const Sink& sink) {
  SNUGFIT_DISPATCH(PourTargets)(tiles, points, columns, sink);
}

void TransformWeights(const float* taps, int64_t tap_stride, int64_t count,
                      const PointMatrices& points) {
  SNUGFIT_DISPATCH(TransformWeights)(taps, tap_stride, count, points);
}

void UntransformWeights(const PointMatrices& points, int64_t count, float* taps, int64_t tap_stride,
                        bool accumulate) {
  SNUGFIT_DISPATCH(UntransformWeights)(points, count, taps, tap_stride, accumulate);
}

}  // namespace snugfit::cpu
#endif
