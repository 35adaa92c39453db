#include "backends/cpu/lower/gemm_conv.h"

#include "backends/cpu/kernels/gemm.h"
#include "backends/cpu/kernels/rows.h"
#include "backends/cpu/lower/gradient_job.h"
#include "backends/cpu/lower/lowering.h"
#include "backends/cpu/lower/panels.h"

namespace snugfit::cpu {
namespace {

// The depth of one pass: a quarter of a megabyte of the widest panel, which stays in cache.
constexpr int64_t kPassDepth = 1024;

// Threads share the columns when the weights outweigh the pixels and the panels divide well; else
// each would read all the weights.
bool SharesColumns(const ConvShape& shape, const Layout& product, int threads) {
  const int64_t panels = product.groups * product.panels();
  const int64_t pixels = shape.y.pixels();
  if (pixels < 6 * threads) return true;
  const double busiest = static_cast<double>(CeilDiv(panels, threads) * product.panel);
  const bool even =
      busiest * threads <= 1.15 * static_cast<double>(product.groups * product.columns);
  return even && shape.depth() * shape.y.channels > shape.activations();
}

}  // namespace

struct GemmConv::Job {
  const Patches& patches;
  Patches::Block block;
  const float* weights;
  Bf16* rounded;  // the block's source
  float* panel;   // a pass's weights, where they are transposed or rounded
  const Sink& sink;
};

GemmConv::GemmConv(const ConvShape& shape, bool is_gradient, int threads, const Bf16Kernels* bf16)
    : is_gradient_(is_gradient), bf16_(bf16), weights_(shape.WeightLayout()), work_(shape.Work()) {
  const Images& source = is_gradient ? shape.y : shape.x;
  source_channels_ = source.channels / shape.groups;
  product_ = is_gradient ? PanelLayout(shape.groups, shape.x.channels / shape.groups,
                                       shape.taps() * source_channels_)
                         : weights_;
  threads = shape.Sharers(threads);
  if (SharesColumns(shape, product_, threads)) {
    column_parts_ = std::min<int64_t>(threads, product_.groups * product_.panels());
  }
  for (const Sweep& sweep : is_gradient ? shape.Backward() : std::vector{shape.Forward()}) {
    sweeps_.emplace_back(sweep, source.count, source.channels, shape.groups, shape.BlockPixels(),
                         threads / column_parts_);
    patch_scratch_bytes_ = std::max(patch_scratch_bytes_, sweeps_.back().scratch_bytes());
    if (bf16 == nullptr) continue;
    const Patches& patches = sweeps_.back();
    const int64_t floats = patches.block_source_floats();
    rounded_bytes_ = std::max(rounded_bytes_, RoundUp(floats * int64_t{sizeof(Bf16)}, 64));
    const int64_t weights = patches.depth() * product_.groups * product_.padded_columns();
    work_ += kWorkPerRounding * static_cast<double>(patches.blocks() * (floats + weights));
  }
  if (bf16 != nullptr && !sweeps_.empty()) work_ -= shape.Bf16Saving(sweeps_[0].run_length());
  if (is_gradient && !sweeps_.empty()) {
    work_ += 2 * kWorkPerElement *
             static_cast<double>(sweeps_[0].blocks() * shape.depth() * shape.y.channels);
  }
}

int64_t GemmConv::thread_scratch_bytes() const {
  const int64_t panel = std::min(product_.depth, kPassDepth) * product_.PanelWidth(0);
  return patch_scratch_bytes_ + rounded_bytes_ +
         (is_gradient_ || bf16_ != nullptr ? panel * int64_t{sizeof(float)} : 0);
}

void GemmConv::Run(const KernelCall& call, const float* source, const float* weights,
                   const Sink& sink) const {
  const int64_t panels = product_.groups * product_.panels();
  for (const Patches& patches : sweeps_) {
    call.ParallelFor(column_parts_ * patches.blocks(), [&](int64_t task, int thread) {
      auto* scratch = call.thread_scratch<std::byte>(thread);
      MultiplyPanels(patches, patches.Prepare(task % patches.blocks(), source, scratch),
                     Portion{task / patches.blocks(), column_parts_}.Of(panels), weights, sink,
                     scratch);
    });
  }
}

void GemmConv::RunPixels(Interval pixels, const float* source, const float* weights,
                         const Sink& sink, std::byte* scratch) const {
  const Patches& patches = sweeps_[0];
  const int64_t first = pixels.begin / patches.sweep().x.positions;
  const int64_t rows = pixels.size() / patches.sweep().x.positions;
  const int64_t blocks = CeilDiv(rows, patches.block_rows());
  for (int64_t index = 0; index < blocks; ++index) {
    const Interval some = Portion{index, blocks}.Of(rows);
    Patches::Block block = patches.Prepare({first + some.begin, first + some.end}, source, scratch);
    block.first_target -= pixels.begin;
    MultiplyPanels(patches, block, {0, product_.groups * product_.panels()}, weights, sink,
                   scratch);
  }
}

void GemmConv::MultiplyPanels(const Patches& patches, const Patches::Block& block, Interval panels,
                              const float* weights, const Sink& sink, std::byte* scratch) const {
  const Job job{patches,
                block,
                weights,
                reinterpret_cast<Bf16*>(scratch + patch_scratch_bytes_),
                reinterpret_cast<float*>(scratch + patch_scratch_bytes_ + rounded_bytes_),
                sink};
  if (bf16_ != nullptr) bf16_->round(block.source, block.source_floats, job.rounded);
  for (int64_t panel = panels.begin; panel < panels.end; ++panel) {
    MultiplyBlock(job, panel / product_.panels(), panel % product_.panels() * product_.panel);
  }
}

void GemmConv::MultiplyBlock(const Job& job, int64_t group, int64_t column) const {
  const int64_t columns = std::min(product_.panel, product_.columns - column);
  const Sink sink =
      job.sink.At(job.block.first_target, group * product_.columns + column, product_.lanes);
  const std::span runs(job.patches.run_offsets());
  const int64_t length = job.patches.run_length();
  const int64_t depth = job.patches.depth();
  // A pass is some whole runs, or a piece of a long one.
  const int64_t piece = RoundUp(CeilDiv(length, CeilDiv(length, kPassDepth)), 16);
  int64_t k = 0;
  do {
    const int64_t run = k / length;
    const int64_t count =
        std::min(std::max<int64_t>(kPassDepth / length, 1), std::ssize(runs) - run);
    const int64_t taken = std::min(piece, length - k % length);
    const Interval pass = {k, k + count * taken};
    if (is_gradient_) TransposeWeights(job, group, column, pass);
    const RowMajorA a{job.block.source + group * source_channels_ + k % length, job.block.offsets,
                      runs.subspan(run, count), taken, WeightsAfter(job, group, column, pass)};
    const float* panel = is_gradient_ ? job.panel : job.weights + weights_.Offset(group, column, k);
    const Sink to = sink.ForPass(k == 0, pass.end == depth);
    if (bf16_ != nullptr) {
      MultiplyRounded(job, a, panel, columns, to);
    } else {
      MultiplyPanel(a, panel, columns, to, job.block.target_rows);
    }
    k = pass.end;
  } while (k < depth);
}

void GemmConv::MultiplyRounded(const Job& job, const RowMajorA& a, const float* panel,
                               int64_t columns, const Sink& sink) const {
  const int64_t width = RoundUp(columns, product_.lanes);
  for (int64_t run = 0; run < std::ssize(a.run_offsets); ++run) {
    bf16_->pair_rows(panel + run * a.run_length * width, width, a.run_length, columns,
                     {job.panel + run * CeilDiv(a.run_length, 2) * width, width});
  }
  const Bf16* rounded = job.rounded + (a.a - job.block.source);
  bf16_->multiply_panel({rounded, a.row_offsets, a.run_offsets, a.run_length}, job.panel, columns,
                        sink, job.block.target_rows);
}

// The forward pass reads its weights in order, which the hardware foresees.
Upcoming GemmConv::WeightsAfter(const Job& job, int64_t group, int64_t column,
                                Interval pass) const {
  constexpr int64_t kCachedWeights = 32 * kKiB;
  const bool has_one_tap = product_.depth == source_channels_;
  if (!is_gradient_ || !has_one_tap || weights_.depth * weights_.columns <= kCachedWeights)
    return {};
  const int64_t k = pass.end % product_.depth;
  if (k == 0) column += product_.panel;
  if (column >= product_.columns) return {};
  const int64_t width = product_.PanelWidth(column);
  const int64_t floats = std::min(pass.size(), product_.depth - k) * width;
  // With few rows, no share is so large that it holds up the arithmetic.
  const int64_t rows = std::max<int64_t>(std::ssize(job.block.offsets), 48);
  return {job.weights + weights_.Offset(group, k - k % weights_.panel, column), floats,
          width * weights_.panel, weights_.depth * weights_.panel,
          RoundUp(CeilDiv(floats, rows), 16)};
}

// The transposed depth runs over the sweep's taps, and within each over the output channels.
void GemmConv::TransposeWeights(const Job& job, int64_t group, int64_t column,
                                Interval depth) const {
  const Sweep& sweep = job.patches.sweep();
  float* target = job.panel;
  ForEachPiece(depth, source_channels_, [&](int64_t tap, Interval outputs) {
    TransposeTap(weights_, product_, job.weights, group,
                 sweep.WeightTap(tap / sweep.x.taps, tap % sweep.x.taps), outputs, column, target);
    target += outputs.size() * product_.PanelWidth(column);
  });
}

}  // namespace snugfit::cpu
