#include "backends/cpu/lower/weight_grad.h"

#include "backends/cpu/kernels/depthwise.h"
#include "backends/cpu/kernels/gemm.h"
#include "backends/cpu/kernels/rows.h"

namespace snugfit::cpu {
namespace {

// The piece of dy that is multiplied with every tap, sized for the first-level cache.
constexpr int64_t kPanelFloats = 8 * kKiB;
constexpr double kLeastSharedWork = 400'000;

int64_t Sharers(const ConvShape& shape, int threads) {
  return shape.Work() < kLeastSharedWork ? 1 : threads;
}

// Sharing the pixels keeps each thread on the rows that it computed, at the price of a private sum.
int64_t PixelParts(const ConvShape& shape, int threads) {
  const int64_t weights = shape.depth() * shape.y.channels;
  const int64_t activations =
      shape.x.pixels() * shape.x.channels + shape.y.pixels() * shape.y.channels;
  if (!shape.depthwise() && weights * 4 * threads > activations) return 1;
  return std::clamp<int64_t>(shape.y.count * shape.y.height, 1, Sharers(shape, threads));
}

}  // namespace

WeightGrad::WeightGrad(const ConvShape& shape, int threads)
    : shape_(shape),
      layout_(shape.WeightLayout()),
      pixel_parts_(PixelParts(shape, threads)),
      weight_parts_(pixel_parts_ > 1 || shape.depthwise() ? 1 : Sharers(shape, threads)),
      patches_(shape.Forward(), shape.x.count, shape.x.channels, shape.groups, shape.BlockPixels(),
               pixel_parts_) {}

int64_t WeightGrad::weight_floats() const { return layout_.Bytes({}) / int64_t{sizeof(float)}; }
int64_t WeightGrad::partial_floats() const {
  return RoundUp(weight_floats() + shape_.y.channels, 16);
}

int64_t WeightGrad::scratch_bytes() const {
  return (pixel_parts_ - 1) * partial_floats() * int64_t{sizeof(float)};
}

int64_t WeightGrad::thread_scratch_bytes() const {
  if (shape_.depthwise()) return 0;
  const int64_t panel = std::min(kPanelFloats, shape_.y.pixels() * layout_.PanelWidth(0));
  return patches_.scratch_bytes() + panel * int64_t{sizeof(float)};
}

void WeightGrad::Run(const KernelCall& call, const float* x, const float* dy, Total weights,
                     Total bias) const {
  auto* const partials = reinterpret_cast<float*>(call.scratch);
  const int64_t weight_rows = layout_.groups * layout_.panels() * layout_.depth;
  call.ParallelFor(pixel_parts_ * weight_parts_, [&](int64_t task, int thread) {
    const int64_t part = task % pixel_parts_;
    Job job{x, dy, weights, bias, call.thread_scratch<std::byte>(thread)};
    if (part > 0) {
      float* partial = partials + (part - 1) * partial_floats();
      job.weights = {partial, false};
      job.bias = {bias.data != nullptr ? partial + weight_floats() : nullptr, false};
    }
    if (shape_.depthwise() || patches_.blocks() == 0) return SumDepthwise(job, part);
    const int64_t share = task / pixel_parts_;
    for (int64_t block = patches_.blocks() * part / pixel_parts_;
         block < patches_.blocks() * (part + 1) / pixel_parts_; ++block) {
      SumBlock(job, block,
               {weight_rows * share / weight_parts_, weight_rows * (share + 1) / weight_parts_});
      job.weights.add = job.bias.add = true;
    }
  });
  if (pixel_parts_ == 1) return;
  SumRows(partials, partial_floats(), pixel_parts_ - 1, weight_floats(), 1,
          Sink::Into(weights.data, 0, true));
  if (bias.data == nullptr) return;
  SumRows(partials + weight_floats(), partial_floats(), pixel_parts_ - 1, shape_.y.channels, 1,
          Sink::Into(bias.data, 0, true));
}

// `weight_rows` counts the rows of all panels, one panel after another.
void WeightGrad::SumBlock(const Job& job, int64_t block, Interval weight_rows) const {
  const Patches::Block patches = patches_.Prepare(block, job.x, job.scratch);
  ForEachPiece(weight_rows, layout_.depth,
               [&](int64_t panel, Interval depth) { SumPanel(job, patches, panel, depth); });
}

void WeightGrad::SumPanel(const Job& job, const Patches::Block& block, int64_t panel,
                          Interval depth) const {
  const int64_t group = panel / layout_.panels();
  const int64_t column = panel % layout_.panels() * layout_.panel;
  const int64_t channel = group * layout_.columns + column;
  const int64_t columns = std::min(layout_.panel, layout_.columns - column);
  const int64_t width = layout_.PanelWidth(column);
  const int64_t stride = shape_.y.channels;
  const float* x = block.source + group * (shape_.x.channels / shape_.groups);
  auto* const copy = reinterpret_cast<float*>(job.scratch + patches_.scratch_bytes());

  const int64_t pixels = std::ssize(block.offsets);
  const int64_t pieces = CeilDiv(pixels, kPanelFloats / width);
  for (int64_t piece = 0; piece < pieces; ++piece) {
    const int64_t first = pixels * piece / pieces;
    const int64_t count = pixels * (piece + 1) / pieces - first;
    const float* dy = job.dy + (block.first_target + first) * stride + channel;
    if (width != stride || columns != width) {
      PadRows(dy, stride, count, columns, copy);
      dy = copy;
    }
    if (job.bias.data != nullptr && depth.begin == 0) {
      SumRows(dy, width, count, columns, 1,
              Sink::Into(job.bias.data + channel, 0, job.bias.add || piece > 0));
    }
    ForEachPiece(depth, patches_.run_length(), [&](int64_t run, Interval part) {
      const ColumnMajorA a{x + patches_.run_offsets()[run] + part.begin, part.size(),
                           block.offsets.subspan(first, count)};
      float* rows = job.weights.data +
                    layout_.Offset(group, column, run * patches_.run_length() + part.begin);
      MultiplyPanel(a, dy, width, Sink::Into(rows, width, job.weights.add || piece > 0));
    });
  }
}

void WeightGrad::SumDepthwise(const Job& job, int64_t part) const {
  const Images& y = shape_.y;
  const Sweep& sweep = patches_.sweep();
  if (!job.weights.add) std::fill_n(job.weights.data, weight_floats(), 0.0F);
  if (job.bias.data != nullptr && !job.bias.add) std::fill_n(job.bias.data, y.channels, 0.0F);

  // Each kernel row passes over the band, which therefore should stay in cache.
  const int64_t band = std::max<int64_t>(kPanelFloats / (y.width * y.channels), 1);
  const int64_t all_rows = y.count * y.height;
  const Interval share = {all_rows * part / pixel_parts_, all_rows * (part + 1) / pixel_parts_};
  ForEachPiece(share, y.height, [&](int64_t image, Interval rows) {
    const float* x = job.x + image * sweep.source_pixels() * y.channels;
    const float* dy = job.dy + image * sweep.target_pixels() * y.channels;
    for (int64_t row = rows.begin; row < rows.end; row += band) {
      const Interval some = {row, std::min(row + band, rows.end)};
      DepthwiseWeightGrad(sweep, some, y.channels, x, dy, job.weights.data);
      if (job.bias.data == nullptr) continue;
      SumRows(dy + row * y.width * y.channels, y.channels, some.size() * y.width, y.channels, 1,
              Sink::Into(job.bias.data, 0, true));
    }
  });
}

}  // namespace snugfit::cpu
