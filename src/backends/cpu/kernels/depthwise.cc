#include "backends/cpu/kernels/depthwise.h"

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

// The usual case, three taps at stride 1, where each pixel that is loaded serves all three as well.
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

HWY_EXPORT(DepthwiseSweep);
HWY_EXPORT(DepthwiseWeightGrad);

void DepthwiseSweep(const Sweep& sweep, Interval rows, int64_t channels, const float* source,
                    const float* weights, const Sink& sink) {
  HWY_DYNAMIC_DISPATCH(DepthwiseSweep)(sweep, rows, channels, source, weights, sink);
}

void DepthwiseWeightGrad(const Sweep& sweep, Interval rows, int64_t channels, const float* x,
                         const float* dy, float* gradient) {
  HWY_DYNAMIC_DISPATCH(DepthwiseWeightGrad)(sweep, rows, channels, x, dy, gradient);
}

}  // namespace snugfit::cpu
#endif
