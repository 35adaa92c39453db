#include "backends/cpu/lower/bf16_gradient.h"

#include "backends/cpu/kernels/rows.h"
#include "backends/cpu/lower/lowering.h"

namespace snugfit::cpu {
namespace {

// A slab stays in the second-level cache. Its rows pay for rounding dy again for each slab, and its
// pixels for fetching the sums.
constexpr int64_t kSlabRows = 384;
constexpr int64_t kSlabPixels = 512;

// Cuts `all` into nearly equal parts of at most `most`.
template <class Body>
void ForEachPart(Interval all, int64_t most, const Body& body) {
  const int64_t parts = CeilDiv(all.size(), most);
  for (int64_t index = 0; index < parts; ++index) {
    const Interval part = Portion{index, parts}.Of(all.size());
    body(Interval{all.begin + part.begin, all.begin + part.end});
  }
}

}  // namespace

Bf16Gradient::Bf16Gradient(const ConvShape& shape, int64_t pixel_parts, const Bf16Kernels& kernels)
    : shape_(shape),
      layout_(shape.WeightLayout()),
      patches_(shape.Forward(), shape.x.count, shape.x.channels, shape.groups, shape.BlockPixels(),
               pixel_parts),
      kernels_(&kernels) {
  const int64_t rows = std::min(kSlabRows, layout_.depth);
  // Room for the last run's padding, and an odd number of cache lines, to use all the cache's sets.
  slab_stride_ = ((CeilDiv(rows, layout_.lanes) + 1) | 1) * layout_.lanes;
  for (int64_t row = 0; row < rows; ++row) row_offsets_.push_back(2 * row);
  for (int64_t pixel = 0; pixel < std::min(kSlabPixels, patches_.block_pixels()); pixel += 2) {
    pair_offsets_.push_back(pixel * slab_stride_);
  }
}

int64_t Bf16Gradient::thread_scratch_bytes() const {
  const int64_t panel_words = std::ssize(pair_offsets_) * layout_.PanelWidth(0);
  return patches_.scratch_bytes() + (slab_words() + panel_words) * int64_t{sizeof(float)};
}

double Bf16Gradient::work() const {
  const int64_t patch =
      std::ssize(patches_.run_offsets()) * RoundUp(patches_.run_length(), layout_.lanes);
  const int64_t dy = CeilDiv(layout_.depth, kSlabRows) * layout_.padded_columns();
  return shape_.Work() - shape_.Bf16Saving(patches_.block_pixels()) +
         kWorkPerRounding * static_cast<double>(shape_.y.pixels() * layout_.groups * (patch + dy));
}

void Bf16Gradient::operator()(GradientJob job) const {
  const Interval blocks = job.of_pixels.Of(patches_.blocks());
  const Interval all_rows = job.of_weights.Of(layout_.groups * layout_.depth);
  for (int64_t index = blocks.begin; index < blocks.end; ++index) {
    const Patches::Block block = patches_.Prepare(index, job.x, job.scratch);
    ForEachPart({0, std::ssize(block.offsets)}, kSlabPixels, [&](Interval pixels) {
      const Patches::Block part{block.source, block.offsets.subspan(pixels.begin, pixels.size()),
                                block.first_target + pixels.begin};
      ForEachPiece(all_rows, layout_.depth, [&](int64_t group, Interval rows) {
        ForEachPart(rows, kSlabRows, [&](Interval some) { SumSlab(job, part, group, some); });
      });
      job.weights.add = job.bias.add = true;
    });
  }
}

void Bf16Gradient::SumSlab(const GradientJob& job, const Patches::Block& block, int64_t group,
                           Interval rows) const {
  auto* const slab = reinterpret_cast<float*>(job.scratch + patches_.scratch_bytes());
  float* const panel = slab + slab_words();
  const float* x = block.source + group * (shape_.x.channels / shape_.groups);
  float* next = slab;
  ForEachPiece(rows, patches_.run_length(), [&](int64_t run, Interval part) {
    kernels_->pair_scattered_rows(x + patches_.run_offsets()[run] + part.begin, block.offsets,
                                  part.size(), {next, slab_stride_});
    next += part.size();
  });

  const int64_t pixels = std::ssize(block.offsets);
  const int64_t stride = shape_.y.channels;
  const RowMajor<Bf16> a{reinterpret_cast<const Bf16*>(slab),
                         std::span(row_offsets_).first(rows.size()),
                         std::span(pair_offsets_).first(CeilDiv(pixels, 2)), 2};
  for (int64_t column = 0; column < layout_.columns; column += layout_.panel) {
    const int64_t channel = group * layout_.columns + column;
    const int64_t columns = std::min(layout_.panel, layout_.columns - column);
    const int64_t width = layout_.PanelWidth(column);
    const float* dy = job.dy + block.first_target * stride + channel;
    kernels_->pair_rows(dy, stride, pixels, columns, {panel, width});
    if (job.bias.data != nullptr && rows.begin == 0) {
      SumRows(dy, stride, pixels, columns, 1, Sink::Into(job.bias.data + channel, 0, job.bias.add));
    }
    float* sums = job.weights.data + layout_.Offset(group, column, rows.begin);
    kernels_->multiply_panel(a, panel, width, Sink::Into(sums, width, job.weights.add), nullptr);
  }
}

}  // namespace snugfit::cpu
