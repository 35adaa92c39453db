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

// R neighbouring pixels share each load of the weights.
template <int R, int V>
HWY_INLINE void SweepTile(const RowOfSweep& row, int64_t first_source, int64_t first_weight,
                          int64_t taps_x, int64_t target, int64_t channel, int64_t lanes,
                          const Sink& sink) {
  Tile<R, V> tile;
  tile.Clear();
  for (int64_t ty = 0; ty < row.taps_y; ++ty) {
    int64_t source = first_source + channel + ty * row.source_per_tap_y;
    int64_t weight = first_weight + channel + ty * row.weights_per_tap_y;
    for (int64_t tx = 0; tx < taps_x; ++tx) {
      SNUGFIT_FOR_TILE(r, v) {
        const float* from = row.source + source + r * row.source_per_position + v * kLanes;
        tile.at[r][v] =
            hn::MulAdd(Load(from, lanes), Load(row.weights + weight + v * kLanes), tile.at[r][v]);
      }
      source += row.source_per_tap_x;
      weight += row.weights_per_tap_x;
    }
  }
  const auto row_of = [&](int r) { return target + r * row.target_step; };
  tile.Pour(sink, row_of, channel, lanes);
}

template <int R>
HWY_NOINLINE void SweepPixels(const RowOfSweep& row, const SweepAxis& x, int64_t position,
                              Interval taps_x, const Sink& sink) {
  const int64_t source = x.Source(position, taps_x.begin) * row.channels;
  const int64_t weight = taps_x.begin * row.weights_per_tap_x;
  const int64_t target = row.first_target + position * row.target_step;
  ForEachChannelGroup(0, row.channels, [&](auto vectors, int64_t channel, int64_t lanes) HWY_ATTR {
    SweepTile<R, decltype(vectors)::value>(row, source, weight, taps_x.size(), target, channel,
                                           vectors == 1 ? lanes : kLanes, sink);
  });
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
  const auto& [y, x] = sweep;
  const int64_t padded = RoundUp(channels, kLanes);
  const Interval interior = x.Interior();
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
    for (int64_t p = 0; p < x.positions;) {
      const int64_t ahead = p >= interior.begin ? interior.end - p : 0;
      if (ahead >= 4 && ahead != 6) {
        SweepPixels<4>(row, x, p, {0, x.taps}, sink);
        p += 4;
      } else if (ahead >= 3) {
        SweepPixels<3>(row, x, p, {0, x.taps}, sink);
        p += 3;
      } else {
        SweepPixels<1>(row, x, p, x.TapsAt(p), sink);
        p += 1;
      }
    }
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
