#include "backends/cpu/kernels/depthwise.h"

#include <span>

#include "base/arithmetic.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/depthwise.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/kernels/sink-inl.h"

HWY_BEFORE_NAMESPACE();
namespace snugfit::cpu::HWY_NAMESPACE {
namespace {

constexpr int kMostVectors = kRegisters / 8;

// Calls body(the number of vectors as a constant, channel, lanes of the last vector) over all
// channels.
template <int V = kMostVectors, class Body>
HWY_INLINE void ForEachChannelGroup(int64_t channel, int64_t channels, const Body& body) {
  for (; channel + V * kLanes <= channels; channel += V * kLanes) {
    body(std::integral_constant<int, V>{}, channel, kLanes);
  }
  if constexpr (V > 1) {
    ForEachChannelGroup<V / 2>(channel, channels, body);
  } else if (channel < channels) {
    body(std::integral_constant<int, 1>{}, channel, channels - channel);
  }
}

// One row of a sweep. Distances are in floats, and start from the row's first tap in the image.
struct RowOfSweep {
  const float* source;
  const float* weights;
  int64_t channels;
  int64_t taps_y;
  int64_t source_per_position, source_per_tap_x, source_per_tap_y;
  int64_t weights_per_tap_x, weights_per_tap_y;
  int64_t first_target, target_step;
};

// One kernel row. R neighbouring pixels share each load of the weights.
template <int R, int V>
HWY_INLINE void AddTaps(Tile<R, V>& tile, const RowOfSweep& row, int64_t source, int64_t weight,
                        int64_t taps, int64_t lanes) {
  for (; taps > 0; --taps, source += row.source_per_tap_x, weight += row.weights_per_tap_x) {
    SNUGFIT_FOR_TILE(r, v) {
      const float* from = row.source + source + r * row.source_per_position + v * kLanes;
      tile.at[r][v] =
          hn::MulAdd(Load(from, lanes), Load(row.weights + weight + v * kLanes), tile.at[r][v]);
    }
  }
}

// Three taps at stride 1, where each pixel that is loaded serves all three as well.
template <int R, int V>
HWY_INLINE void AddThreeTaps(Tile<R, V>& tile, const RowOfSweep& row, int64_t source,
                             int64_t weight, int64_t lanes) {
  SNUGFIT_UNROLL for (int v = 0; v < V; ++v) {
    const float* weights = row.weights + weight + v * kLanes;
    const Vec first = Load(weights);
    const Vec second = Load(weights + row.weights_per_tap_x);
    const Vec third = Load(weights + 2 * row.weights_per_tap_x);
    SNUGFIT_UNROLL for (int p = 0; p < R + 2; ++p) {
      const Vec pixel = Load(row.source + source + p * row.source_per_position + v * kLanes, lanes);
      if (p < R) tile.at[p][v] = hn::MulAdd(pixel, first, tile.at[p][v]);
      if (p >= 1 && p <= R) tile.at[p - 1][v] = hn::MulAdd(pixel, second, tile.at[p - 1][v]);
      if (p >= 2) tile.at[p - 2][v] = hn::MulAdd(pixel, third, tile.at[p - 2][v]);
    }
  }
}

template <int R, int V>
HWY_INLINE void SweepTile(const RowOfSweep& row, int64_t source, int64_t weight, int64_t taps_x,
                          int64_t target, int64_t channel, int64_t lanes, const Sink& sink) {
  const bool usual = R > 1 && taps_x == 3 && row.source_per_position == row.source_per_tap_x;
  Tile<R, V> tile;
  tile.Clear();
  for (int64_t ty = 0; ty < row.taps_y; ++ty) {
    if (usual) {
      AddThreeTaps(tile, row, source + channel, weight + channel, lanes);
    } else {
      AddTaps(tile, row, source + channel, weight + channel, taps_x, lanes);
    }
    source += row.source_per_tap_y;
    weight += row.weights_per_tap_y;
  }
  const auto row_of = [&](int r) { return target + r * row.target_step; };
  tile.Pour(sink, row_of, channel, lanes);
}

// `positions` are a multiple of R, and have the same taps inside the image.
template <int R>
HWY_NOINLINE void SweepPixels(const RowOfSweep& row, const SweepAxis& x, Interval positions,
                              Interval taps_x, const Sink& sink) {
  const int64_t weight = taps_x.begin * row.weights_per_tap_x;
  int64_t source = x.Source(positions.begin, taps_x.begin) * row.channels;
  for (int64_t p = positions.begin; p < positions.end; p += R) {
    const int64_t target = row.first_target + p * row.target_step;
    ForEachChannelGroup(
        0, row.channels, [&](auto vectors, int64_t channel, int64_t lanes) HWY_ATTR {
          SweepTile<R, decltype(vectors)::value>(row, source, weight, taps_x.size(), target,
                                                 channel, vectors == 1 ? lanes : kLanes, sink);
        });
    source += R * row.source_per_position;
  }
}

// Nearly all layers have three taps in a row, a stride of 1 or 2, at most a pixel of padding and
// whole vectors of channels. Their rows go in strips of 4 to 7 positions, edges included, and each
// pixel that is loaded serves all its taps.
constexpr int kLeastStrip = 4;
constexpr int kMostStrip = 7;

bool GoesInStrips(const SweepAxis& x, int64_t channels) {
  return x.taps == 3 && x.tap_step == 1 && x.source_step <= 2 && x.positions >= kLeastStrip &&
         x.source_first >= -1 && x.Source(x.positions - 1, 2) <= x.source_size &&
         x.target_step == 1 && channels % kLanes == 0;
}

// Positions from `first` on.
template <int R, int Stride>
struct Strip {
  static constexpr int kPositions = R;
  static constexpr int kStride = Stride;
  static constexpr int kPixels = (R - 1) * Stride + 3;

  HWY_INLINE Strip(const SweepAxis& x, int64_t first, int64_t channels)
      : first(first),
        channels(channels),
        second_pixel(x.Source(first, 1) * channels),
        has_left(x.Source(first, 0) >= 0),
        has_right(x.Source(first + R - 1, 2) < x.source_size) {}

  // Calls body(position in the strip, tap, pixel) over one vector of channels of a source row.
  template <class Body>
  HWY_INLINE void ForEachTap(const float* row, const Body& body) const {
    const float* next = row + second_pixel;
    SNUGFIT_UNROLL for (int p = 0; p < kPixels; ++p) {
      if ((p == 0 && !has_left) || (p == kPixels - 1 && !has_right)) continue;
      Vec pixel = Load(p == 0 ? next - channels : next);
      if (p > 0) next += channels;
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_SSSE3
      asm("" : "+v"(pixel.raw), "+r"(next));  // or GCC loads it again for each tap
#endif
      SNUGFIT_UNROLL for (int tap = 0; tap < 3; ++tap) {
        if (p >= tap && (p - tap) % Stride == 0 && (p - tap) / Stride < R) {
          body((p - tap) / Stride, tap, pixel);
        }
      }
    }
  }

  // What the next vector of channels, or the next strip, has of `Count` pixels from `pixel` on.
  // The walk is too scattered for the hardware to guess.
  template <int Count>
  HWY_INLINE void PrefetchNext(const float* data, int64_t pixel, int64_t channel) const {
    pixel += channel + kLanes < channels ? channel + kLanes : Count * channels;
    SNUGFIT_UNROLL for (int p = 0; p < Count; ++p) PrefetchAhead(data, pixel + p * channels);
  }

  int64_t first, channels, second_pixel;
  bool has_left, has_right;
};

// Rows that go through each strip together, and share its source rows in the first-level cache.
constexpr int64_t kStripRows = 8;

// Distances are in floats, to the row's first kernel row that is inside the image.
struct StripRow {
  int64_t source, weights, target, taps_y;
};

HWY_INLINE int64_t PitchOfTaps(const Sweep& sweep, int64_t channels) {
  return sweep.y.tap_step * sweep.x.source_size * channels;
}

struct StripBand {
  const Sweep& sweep;
  std::span<const StripRow> rows;
  int64_t channels;
};

template <class S, class Kernel>
HWY_NOINLINE void RunStrips(const Kernel& of_caller, const StripBand& band, Interval positions) {
  // Local copies stay in registers across the stores.
  const Kernel kernel = of_caller;
  const Sweep sweep = band.sweep;
  const std::span<const StripRow> rows = band.rows;
  const int64_t channels = band.channels;
  const int64_t pitch = PitchOfTaps(sweep, channels);
  for (int64_t first = positions.begin; first < positions.end; first += S::kPositions) {
    const S strip(sweep.x, first, channels);
    for (int64_t channel = 0; channel < channels; channel += kLanes) {
      for (const StripRow& row : rows) {
        // The source rows that the row above has not read.
        SNUGFIT_UNROLL for (int back = 1; back <= S::kStride; ++back) {
          strip.template PrefetchNext<S::kPositions * S::kStride>(
              kernel.source, row.source + (row.taps_y - back) * pitch + strip.second_pixel,
              channel);
        }
        strip.template PrefetchNext<S::kPositions>(kernel.targets(),
                                                   (row.target + first) * channels, channel);
        kernel(sweep, strip, row, channel);
      }
    }
  }
}

template <int R = kMostStrip, class Kernel>
HWY_INLINE void RunStripsOf(int64_t length, const Kernel& kernel, const StripBand& band,
                            Interval positions) {
  if constexpr (R >= kLeastStrip) {
    if (length < R) return RunStripsOf<R - 1>(length, kernel, band, positions);
    band.sweep.x.source_step == 1 ? RunStrips<Strip<R, 1>>(kernel, band, positions)
                                  : RunStrips<Strip<R, 2>>(kernel, band, positions);
  }
}

// Calls kernel(sweep, strip, row, channel), with strips of nearly equal length.
template <class Kernel>
void RunInStrips(const Sweep& sweep, Interval rows, int64_t channels, const Kernel& kernel) {
  const SweepAxis& x = sweep.x;
  const int64_t strips = CeilDiv(x.positions, kMostStrip);
  const int64_t length = x.positions / strips;
  const int64_t in_longer = x.positions % strips * (length + 1);
  while (rows.size() > 0) {
    StripRow some[kStripRows];
    const int64_t count = CeilDiv(rows.size(), CeilDiv(rows.size(), kStripRows));
    for (int64_t i = 0; i < count; ++i, ++rows.begin) {
      const Interval taps_y = sweep.y.TapsAt(rows.begin);
      some[i] = {sweep.y.Source(rows.begin, taps_y.begin) * x.source_size * channels,
                 sweep.WeightTap(taps_y.begin, 0) * channels, sweep.TargetPixel(rows.begin, 0),
                 taps_y.size()};
    }
    const StripBand band{sweep, std::span(some).first(count), channels};
    if (in_longer > 0) RunStripsOf(length + 1, kernel, band, {0, in_longer});
    RunStripsOf(length, kernel, band, {in_longer, x.positions});
  }
}

struct StripSweep {
  const float* source;
  const float* weights;
  Sink sink;

  const float* targets() const { return sink.data; }

  template <class S>
  HWY_INLINE void operator()(const Sweep& sweep, const S& strip, const StripRow& row,
                             int64_t channel) const {
    const int64_t per_tap_x = sweep.x.weight_step * strip.channels;
    const int64_t per_tap_y = sweep.y.weight_step * sweep.x.weight_size * strip.channels;
    const int64_t pitch = PitchOfTaps(sweep, strip.channels);
    Tile<S::kPositions, 1> tile;
    tile.Clear();
    for (int64_t ty = 0; ty < row.taps_y; ++ty) {
      const float* from = weights + (row.weights + ty * per_tap_y + channel);
      const Vec taps[] = {Load(from), Load(from + per_tap_x), Load(from + 2 * per_tap_x)};
      strip.ForEachTap(source + (row.source + ty * pitch + channel),
                       [&](int r, int tap, Vec pixel) HWY_ATTR {
                         tile.at[r][0] = hn::MulAdd(pixel, taps[tap], tile.at[r][0]);
                       });
    }
    const int64_t target = row.target + strip.first;
    tile.Pour(sink, [=](int r) { return target + r; }, channel, kLanes);
  }
};

struct StripGradient {
  const float* source;
  const float* dy;
  float* gradient;

  const float* targets() const { return dy; }

  template <class S>
  HWY_INLINE void operator()(const Sweep& sweep, const S& strip, const StripRow& row,
                             int64_t channel) const {
    const int64_t channels = strip.channels;
    const int64_t pitch = PitchOfTaps(sweep, channels);
    Vec incoming[S::kPositions];
    SNUGFIT_UNROLL for (int r = 0; r < S::kPositions; ++r) {
      incoming[r] = Load(dy + (row.target + strip.first + r) * channels + channel);
    }
    for (int64_t ty = 0; ty < row.taps_y; ++ty) {
      Vec sums[] = {Zeros(), Zeros(), Zeros()};
      strip.ForEachTap(source + (row.source + ty * pitch + channel),
                       [&](int r, int tap, Vec pixel)
                           HWY_ATTR { sums[tap] = hn::MulAdd(pixel, incoming[r], sums[tap]); });
      SNUGFIT_UNROLL for (int tap = 0; tap < 3; ++tap) {
        float* total = gradient + row.weights + (ty * 3 + tap) * channels + channel;
        Store(Load(total) + sums[tap], total);
      }
    }
  }
};

// Some neighbouring taps of one kernel row, over some rows of one image.
struct TapsOfGradient {
  const Sweep& sweep;
  Interval rows;
  int64_t ty, first_tx;
  int64_t channels;
  const float* x;
  const float* dy;
  float* gradient;
};

// R taps share each load of dy. reach[t] holds the positions at which tap t is inside the image.
template <int R, int V>
HWY_INLINE void GradientTile(const TapsOfGradient& taps, const Interval (&reach)[R],
                             int64_t channel, int64_t lanes) {
  const Sweep& sweep = taps.sweep;
  const int64_t channels = taps.channels;
  const int64_t padded = RoundUp(channels, kLanes);
  const int64_t per_tap = sweep.x.tap_step * channels;
  const int64_t per_position = sweep.x.source_step * channels;
  const Interval any = {reach[R - 1].begin, reach[0].end};

  Tile<R, V> tile;
  float* sums = taps.gradient + sweep.WeightTap(taps.ty, taps.first_tx) * padded + channel;
  SNUGFIT_FOR_TILE(t, v) tile.at[t][v] = Load(sums + t * padded + v * kLanes);
  for (int64_t row = taps.rows.begin; row < taps.rows.end; ++row) {
    const int64_t pixel = sweep.y.Source(row, taps.ty) * sweep.x.source_size +
                          sweep.x.Source(any.begin, taps.first_tx);
    int64_t source = pixel * channels + channel;
    const float* dy = taps.dy + sweep.TargetPixel(row, any.begin) * channels + channel;
    for (int64_t p = any.begin; p < any.end; ++p, source += per_position, dy += channels) {
      Vec incoming[V];
      SNUGFIT_UNROLL for (int v = 0; v < V; ++v) incoming[v] = Load(dy + v * kLanes, lanes);
      const bool interior = p >= reach[0].begin && p < reach[R - 1].end;
      SNUGFIT_FOR_TILE(t, v) {
        if (HWY_LIKELY(interior) || (p >= reach[t].begin && p < reach[t].end)) {
          const Vec input = Load(taps.x + (source + t * per_tap + v * kLanes), lanes);
          tile.at[t][v] = hn::MulAdd(input, incoming[v], tile.at[t][v]);
        }
      }
    }
  }
  SNUGFIT_FOR_TILE(t, v) Store(tile.at[t][v], sums + t * padded + v * kLanes);
}

template <int R>
HWY_NOINLINE void TapGradients(const TapsOfGradient& taps) {
  Interval reach[R];
  for (int t = 0; t < R; ++t) reach[t] = taps.sweep.x.PositionsOf(taps.first_tx + t);
  ForEachChannelGroup(0, taps.channels, [&](auto vectors, int64_t channel, int64_t lanes) HWY_ATTR {
    GradientTile<R, decltype(vectors)::value>(taps, reach, channel, vectors == 1 ? lanes : kLanes);
  });
}

}  // namespace

void DepthwiseSweep(const Sweep& sweep, Interval rows, int64_t channels, const float* source,
                    const float* weights, const Sink& sink) {
  if (GoesInStrips(sweep.x, channels)) {
    return RunInStrips(sweep, rows, channels, StripSweep{source, weights, sink});
  }
  const SweepAxis& y = sweep.y;
  const SweepAxis& x = sweep.x;
  const int64_t padded = RoundUp(channels, kLanes);
  // The interior goes in tiles of four pixels, with one or two of three where that leaves none
  // over.
  const Interval interior = x.Interior();
  const int64_t rest = interior.size() % 4;
  const int64_t in_threes = rest == 3 ? 3 : rest == 2 && interior.size() >= 6 ? 6 : 0;
  const Interval fours = {interior.begin, interior.begin + (interior.size() - in_threes) / 4 * 4};
  const Interval threes = {fours.end, fours.end + in_threes};
  RowOfSweep row{.channels = channels,
                 .source_per_position = x.source_step * channels,
                 .source_per_tap_x = x.tap_step * channels,
                 .source_per_tap_y = y.tap_step * x.source_size * channels,
                 .weights_per_tap_x = x.weight_step * padded,
                 .weights_per_tap_y = y.weight_step * x.weight_size * padded,
                 .target_step = x.target_step};
  for (int64_t index = rows.begin; index < rows.end; ++index) {
    const Interval taps_y = y.TapsAt(index);
    row.taps_y = x.taps == 0 ? 0 : taps_y.size();
    if (row.taps_y > 0) {
      row.source = source + y.Source(index, taps_y.begin) * x.source_size * channels;
      row.weights = weights + sweep.WeightTap(taps_y.begin, 0) * padded;
    }
    row.first_target = sweep.TargetPixel(index, 0);
    const auto one_by_one = [&](int64_t begin, int64_t end) HWY_ATTR {
      for (int64_t p = begin; p < end; ++p) SweepPixels<1>(row, x, {p, p + 1}, x.TapsAt(p), sink);
    };
    one_by_one(0, fours.begin);
    if (fours.size() > 0) SweepPixels<4>(row, x, fours, {0, x.taps}, sink);
    if (threes.size() > 0) SweepPixels<3>(row, x, threes, {0, x.taps}, sink);
    one_by_one(threes.end, x.positions);
  }
}

void DepthwiseWeightGrad(const Sweep& sweep, Interval rows, int64_t channels, const float* x,
                         const float* dy, float* gradient) {
  if (GoesInStrips(sweep.x, channels)) {
    return RunInStrips(sweep, rows, channels, StripGradient{x, dy, gradient});
  }
  for (int64_t ty = 0; ty < sweep.y.taps; ++ty) {
    const Interval reach = sweep.y.PositionsOf(ty);
    const Interval inside = {std::max(rows.begin, reach.begin), std::min(rows.end, reach.end)};
    int64_t tx = 0;
    for (; tx + 3 <= sweep.x.taps; tx += 3) {
      TapGradients<3>({sweep, inside, ty, tx, channels, x, dy, gradient});
    }
    for (; tx < sweep.x.taps; ++tx)
      TapGradients<1>({sweep, inside, ty, tx, channels, x, dy, gradient});
  }
}

}  // namespace snugfit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace snugfit::cpu {

void DepthwiseSweep(const Sweep& sweep, Interval rows, int64_t channels, const float* source,
                    const float* weights, const Sink& sink) {
  SNUGFIT_DISPATCH(DepthwiseSweep)(sweep, rows, channels, source, weights, sink);
}

void DepthwiseWeightGrad(const Sweep& sweep, Interval rows, int64_t channels, const float* x,
                         const float* dy, float* gradient) {
  SNUGFIT_DISPATCH(DepthwiseWeightGrad)(sweep, rows, channels, x, dy, gradient);
}

}  // namespace snugfit::cpu
#endif
