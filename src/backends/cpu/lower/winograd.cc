#include "backends/cpu/lower/winograd.h"

#include <array>

#include "backends/cpu/kernels/gemm.h"
#include "backends/cpu/kernels/rows.h"
#include "backends/cpu/lower/panels.h"

namespace snugfit::cpu {
namespace {

constexpr int64_t kTaps = 9;
// Large enough to spread the cost of transforming weights and of adding up pieces. Measured: larger
// ones gain little more, and scratch grows with both.
constexpr int64_t kBlockTiles = 56;
constexpr int64_t kPieceDepth = 64;

// In Task::work, for each float that a transform takes in or gives out as a tile or a filter.
constexpr double kTileWork = 400;
constexpr double kFilterWork = 480;

constexpr std::array<int32_t, 1> kOneRun = {0};

// An odd number of cache lines, so that the 36 points do not all fall into one set of the cache.
int64_t PointStride(int64_t floats) { return (CeilDiv(floats, 16) | 1) * 16; }

}  // namespace

struct Winograd::Scratch {
  PointMatrices sources;  // a row for each tile
  PointMatrices targets;  // likewise, for one panel
  PointMatrices weights;  // a piece of one panel
  float* transposed;      // that piece's taps
  int64_t floats;

  void SetWidth(int64_t width) { targets.row_stride = weights.row_stride = width; }
};

bool Winograd::Applies(const ConvShape& shape) {
  const auto fits = [](const WindowAxis& axis) {
    return axis.size == 3 && axis.stride == 1 && axis.dilation == 1;
  };
  return shape.groups == 1 && fits(shape.window[0]) && fits(shape.window[1]) &&
         shape.x.pixels() > 0 && shape.x.channels < kMiB;
}

Winograd::Winograd(const ConvShape& shape, Direction direction, int64_t block_multiple)
    : direction_(direction), weights_(shape.WeightLayout()) {
  const bool backward = direction == Direction::kInputGrad;
  sweep_ = backward ? shape.Backward()[0] : shape.Forward();
  channels_ = backward ? shape.y.channels : shape.x.channels;
  product_ = backward ? PanelLayout(1, shape.x.channels, kTaps * channels_) : weights_;
  tiles_ = shape.x.count * CeilDiv(sweep_.y.positions, kWinogradTile) *
           CeilDiv(sweep_.x.positions, kWinogradTile);
  blocks_ = std::min(tiles_, RoundUp(CeilDiv(tiles_, kBlockTiles), block_multiple));
  for (int64_t tile = 0; tile < CeilDiv(tiles_, blocks_); ++tile) {
    tile_offsets_.push_back(tile * RoundUp(channels_, product_.lanes));
  }
}

Winograd::Scratch Winograd::Divide(std::byte* scratch) const {
  const int64_t tiles = std::ssize(tile_offsets_);
  const int64_t piece = std::min(kPieceDepth, channels_) * product_.PanelWidth(0);
  int64_t floats = 0;
  const auto take = [&](int64_t count) {
    floats += count;
    return scratch == nullptr ? nullptr : reinterpret_cast<float*>(scratch) + floats - count;
  };
  const auto matrices = [&](int64_t each, int64_t row_stride) {
    return PointMatrices{take(kWinogradPoints * PointStride(each)), PointStride(each), row_stride};
  };
  const int64_t padded = RoundUp(channels_, product_.lanes);
  return {matrices(tiles * padded, padded), matrices(tiles * product_.PanelWidth(0), 0),
          matrices(piece, 0), take(direction_ == Direction::kInputGrad ? kTaps * piece : 0),
          floats};
}

int64_t Winograd::thread_scratch_bytes() const {
  return Divide(nullptr).floats * int64_t{sizeof(float)};
}

double Winograd::work() const {
  const auto tiles = static_cast<double>(tiles_);
  const auto columns = static_cast<double>(product_.padded_columns());
  const double filters = static_cast<double>(channels_) * columns;
  const double transposing = direction_ == Direction::kInputGrad ? 1.25 : 1;
  // The products run at nine tenths of the direct ones' rate, as they are shallow.
  return 2.2 * kWinogradPoints * tiles * filters +
         kTileWork * tiles * (static_cast<double>(RoundUp(channels_, product_.lanes)) + columns) +
         kFilterWork * transposing * static_cast<double>(blocks_) * filters;
}

Tiles Winograd::TilesOf(int64_t block) const {
  return {sweep_, Portion{block, blocks_}.Of(tiles_)};
}

void Winograd::TransformPiece(const float* weights, int64_t column, Interval depth,
                              const Scratch& scratch) const {
  const int64_t width = product_.PanelWidth(column);
  const int64_t count = depth.size() * width;
  if (direction_ == Direction::kForward) {
    return TransformWeights(weights + weights_.Offset(0, column, depth.begin), channels_ * width,
                            count, scratch.weights);
  }
  for (int64_t tap = 0; tap < kTaps; ++tap) {
    TransposeTap(weights_, product_, weights, 0, sweep_.WeightTap(tap / 3, tap % 3), depth, column,
                 scratch.transposed + tap * count);
  }
  TransformWeights(scratch.transposed, count, count, scratch.weights);
}

void Winograd::Convolve(int64_t block, Interval panels, const float* source, const float* weights,
                        const Sink& sink, std::byte* memory) const {
  Scratch scratch = Divide(memory);
  const Tiles tiles = TilesOf(block);
  const auto rows = std::span(tile_offsets_).first(tiles.numbers.size());
  TransformSources(tiles, source, channels_, scratch.sources);
  for (int64_t panel = panels.begin; panel < panels.end; ++panel) {
    const int64_t column = panel * product_.panel;
    const int64_t width = product_.PanelWidth(column);
    scratch.SetWidth(width);
    for (int64_t k = 0; k < channels_; k += kPieceDepth) {
      const Interval depth = {k, std::min(k + kPieceDepth, channels_)};
      TransformPiece(weights, column, depth, scratch);
      for (int64_t point = 0; point < kWinogradPoints; ++point) {
        MultiplyPanel(RowMajorA{scratch.sources.Row(point, 0) + k, rows, kOneRun, depth.size()},
                      scratch.weights.Row(point, 0), width,
                      Sink::Into(scratch.targets.Row(point, 0), width, k > 0));
      }
    }
    PourTargets(tiles, scratch.targets, std::min(width, product_.columns - column),
                sink.At(0, column, product_.lanes));
  }
}

void Winograd::SumWeightGrad(GradientJob job) const {
  Scratch scratch = Divide(job.scratch);
  const Interval blocks = job.of_pixels.Of(blocks_);
  const Interval panels = job.of_weights.Of(product_.panels());
  for (int64_t block = blocks.begin; block < blocks.end; ++block, job.weights.add = true) {
    const Tiles tiles = TilesOf(block);
    const auto offsets = std::span(tile_offsets_).first(tiles.numbers.size());
    TransformSources(tiles, job.x, channels_, scratch.sources);
    for (int64_t panel = panels.begin; panel < panels.end; ++panel) {
      const int64_t column = panel * product_.panel;
      const int64_t width = product_.PanelWidth(column);
      scratch.SetWidth(width);
      TransformGradients(tiles, job.dy + column, product_.columns,
                         std::min(width, product_.columns - column), scratch.targets);
      for (int64_t k = 0; k < channels_; k += kPieceDepth) {
        const int64_t rows = std::min(kPieceDepth, channels_ - k);
        for (int64_t point = 0; point < kWinogradPoints; ++point) {
          MultiplyPanel(ColumnMajorA{scratch.sources.Row(point, 0) + k, rows, offsets},
                        scratch.targets.Row(point, 0), width,
                        Sink::Into(scratch.weights.Row(point, 0), width, false));
        }
        UntransformWeights(scratch.weights, rows * width,
                           job.weights.data + weights_.Offset(0, column, k), channels_ * width,
                           job.weights.add);
      }
    }
  }
  if (job.bias.data == nullptr) return;
  const int64_t per_image =
      CeilDiv(sweep_.y.positions, kWinogradTile) * CeilDiv(sweep_.x.positions, kWinogradTile);
  const Interval pixels = job.of_pixels.Of(tiles_ / per_image * sweep_.target_pixels());
  const int64_t first = std::min(panels.begin * product_.panel, product_.columns);
  const int64_t end = std::min(panels.end * product_.panel, product_.columns);
  SumRows(job.dy + pixels.begin * product_.columns + first, product_.columns, pixels.size(),
          end - first, 1, Sink::Into(job.bias.data + first, 0, job.bias.add));
}

}  // namespace snugfit::cpu
