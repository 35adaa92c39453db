#include "backends/cpu/lower/weight_grad.h"

#include "backends/cpu/kernels/depthwise.h"
#include "backends/cpu/kernels/gemm.h"
#include "backends/cpu/kernels/rows.h"
#include "backends/cpu/lower/bf16_gradient.h"
#include "backends/cpu/lower/patches.h"
#include "backends/cpu/lower/winograd.h"

namespace snugfit::cpu {
namespace {

// The piece of dy that is multiplied with every tap, sized for the first-level cache.
constexpr int64_t kPanelFloats = 8 * kKiB;

// Sharing the pixels keeps each thread on the rows that it computed, at the price of a private sum.
int64_t PixelParts(const ConvShape& shape, int threads) {
  const int64_t weights = shape.depth() * shape.y.channels;
  if (!shape.depthwise() && weights * 4 * threads > shape.activations()) return 1;
  return std::clamp<int64_t>(shape.y.count * shape.y.height, 1, threads);
}

// patches' x dy, on the GEMM core.
class DirectGradient {
 public:
  DirectGradient(const ConvShape& shape, int64_t pixel_parts)
      : shape_(shape),
        layout_(shape.WeightLayout()),
        patches_(shape.Forward(), shape.x.count, shape.x.channels, shape.groups,
                 shape.BlockPixels(), pixel_parts) {}

  int64_t thread_scratch_bytes() const {
    const int64_t panel = std::min(kPanelFloats, shape_.y.pixels() * layout_.PanelWidth(0));
    return patches_.scratch_bytes() + panel * int64_t{sizeof(float)};
  }

  void operator()(GradientJob job) const {
    const Interval blocks = job.of_pixels.Of(patches_.blocks());
    // The rows of all panels, one panel after another.
    const Interval rows = job.of_weights.Of(layout_.groups * layout_.panels() * layout_.depth);
    for (int64_t block = blocks.begin; block < blocks.end; ++block) {
      const Patches::Block patches = patches_.Prepare(block, job.x, job.scratch);
      ForEachPiece(rows, layout_.depth,
                   [&](int64_t panel, Interval depth) { SumPanel(job, patches, panel, depth); });
      job.weights.add = job.bias.add = true;
    }
  }

 private:
  // Where x streams past in pieces, the same place in the next piece; else along the same pixel.
  int64_t PrefetchDistance(int64_t piece_pixels) const {
    const bool streams = shape_.window == Window{} && shape_.y.pixels() > 2 * piece_pixels &&
                         shape_.x.channels <= 256;
    return streams ? piece_pixels * shape_.x.channels : ColumnMajorA{}.prefetch_distance;
  }

  void SumPanel(const GradientJob& job, const Patches::Block& block, int64_t panel,
                Interval depth) const {
    const int64_t group = panel / layout_.panels();
    const int64_t column = panel % layout_.panels() * layout_.panel;
    const int64_t channel = group * layout_.columns + column;
    const int64_t columns = std::min(layout_.panel, layout_.columns - column);
    const int64_t width = layout_.PanelWidth(column);
    const int64_t stride = shape_.y.channels;
    const float* x = block.source + group * (shape_.x.channels / shape_.groups);
    auto* const copy = reinterpret_cast<float*>(job.scratch + patches_.scratch_bytes());

    const int64_t pieces = CeilDiv(std::ssize(block.offsets), kPanelFloats / width);
    for (int64_t piece = 0; piece < pieces; ++piece) {
      const Interval pixels = Portion{piece, pieces}.Of(std::ssize(block.offsets));
      const float* dy = job.dy + (block.first_target + pixels.begin) * stride + channel;
      if (width != stride || columns != width) {
        PadRows(dy, stride, pixels.size(), columns, copy);
        dy = copy;
      }
      if (job.bias.data != nullptr && depth.begin == 0) {
        SumRows(dy, width, pixels.size(), columns, 1,
                Sink::Into(job.bias.data + channel, 0, job.bias.add || piece > 0));
      }
      ForEachPiece(depth, patches_.run_length(), [&](int64_t run, Interval part) {
        const ColumnMajorA a{x + patches_.run_offsets()[run] + part.begin, part.size(),
                             block.offsets.subspan(pixels.begin, pixels.size()),
                             PrefetchDistance(pixels.size())};
        const int64_t row = run * patches_.run_length() + part.begin;
        MultiplyPanel(a, dy, width,
                      Sink::Into(job.weights.data + layout_.Offset(group, column, row), width,
                                 job.weights.add || piece > 0));
      });
    }
  }

  ConvShape shape_;
  Layout layout_;
  Patches patches_;
};

// With no pixels at all, this also serves any other convolution: it leaves zeros.
void SumDepthwise(const Sweep& sweep, const Images& y, int64_t weight_floats,
                  const GradientJob& job) {
  if (!job.weights.add) std::fill_n(job.weights.data, weight_floats, 0.0F);
  if (job.bias.data != nullptr && !job.bias.add) std::fill_n(job.bias.data, y.channels, 0.0F);

  // The kernel rows and the bias each pass over the band, which therefore should stay in cache.
  const int64_t band = std::max<int64_t>(kPanelFloats / (y.width * y.channels), 8);
  ForEachPiece(job.of_pixels.Of(y.count * y.height), y.height, [&](int64_t image, Interval rows) {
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

}  // namespace

WeightGrad::WeightGrad(const ConvShape& shape, int threads, const Bf16Kernels* bf16)
    : weight_floats_(shape.WeightLayout().Bytes({}) / int64_t{sizeof(float)}),
      channels_(shape.y.channels),
      pixel_parts_(PixelParts(shape, shape.Sharers(threads))),
      weight_parts_(pixel_parts_ > 1 || shape.depthwise() ? 1 : shape.Sharers(threads)),
      work_(shape.Work()) {
  if (shape.depthwise() || shape.y.pixels() == 0) {
    weight_parts_ = 1;
    sum_ = [sweep = shape.Forward(), y = shape.y, floats = weight_floats_](const GradientJob& job) {
      SumDepthwise(sweep, y, floats, job);
    };
    return;
  }
  const DirectGradient direct(shape, pixel_parts_);
  thread_scratch_bytes_ = direct.thread_scratch_bytes();
  sum_ = direct;
  if (bf16 != nullptr) {
    if (const Bf16Gradient rounded(shape, pixel_parts_, *bf16); rounded.work() < work_) {
      thread_scratch_bytes_ = rounded.thread_scratch_bytes();
      work_ = rounded.work();
      sum_ = rounded;
      algorithm_ = "bf16";
    }
  }
  if (Winograd::Applies(shape)) {
    const int64_t sharers = shape.Sharers(threads);
    const bool by_panels = weight_parts_ > 1 && shape.WeightLayout().panels() % sharers == 0;
    const Winograd winograd(shape, Winograd::Direction::kWeightGrad, by_panels ? 1 : sharers);
    if (winograd.work() < work_) {
      pixel_parts_ = by_panels ? 1 : std::min(sharers, winograd.blocks());
      weight_parts_ = by_panels ? sharers : 1;
      thread_scratch_bytes_ = winograd.thread_scratch_bytes();
      work_ = winograd.work();
      sum_ = [winograd](const GradientJob& job) { winograd.SumWeightGrad(job); };
      algorithm_ = "winograd";
    }
  }
}

int64_t WeightGrad::scratch_bytes() const {
  return (pixel_parts_ - 1) * partial_floats() * int64_t{sizeof(float)};
}

void WeightGrad::Run(const KernelCall& call, const float* x, const float* dy, Total weights,
                     Total bias) const {
  auto* const partials = reinterpret_cast<float*>(call.scratch);
  call.ParallelFor(pixel_parts_ * weight_parts_, [&](int64_t task, int thread) {
    GradientJob job{x,
                    dy,
                    weights,
                    bias,
                    {task % pixel_parts_, pixel_parts_},
                    {task / pixel_parts_, weight_parts_},
                    call.thread_scratch<std::byte>(thread)};
    if (job.of_pixels.index > 0) {
      float* partial = partials + (job.of_pixels.index - 1) * partial_floats();
      job.weights = {partial, false};
      job.bias = {bias.data != nullptr ? partial + weight_floats_ : nullptr, false};
    }
    sum_(job);
  });
  if (pixel_parts_ == 1) return;
  call.ParallelRange(weight_floats_, 1, [&](int64_t begin, int64_t end) {
    SumRows(partials + begin, partial_floats(), pixel_parts_ - 1, end - begin, 1,
            Sink::Into(weights.data + begin, 0, true));
  });
  if (bias.data == nullptr) return;
  SumRows(partials + weight_floats_, partial_floats(), pixel_parts_ - 1, channels_, 1,
          Sink::Into(bias.data, 0, true));
}

}  // namespace snugfit::cpu
