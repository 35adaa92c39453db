#include "backends/cpu/lower/separable_block.h"

#include <cstring>
#include <numeric>

#include "backends/cpu/kernels/depthwise.h"
#include "backends/cpu/lower/gemm_conv.h"
#include "backends/cpu/lower/winograd.h"

namespace snugfit::cpu {
namespace {

// Of the depthwise layer's input. A band and its result stay in the second-level cache.
constexpr int64_t kBandFloats = 64 * kKiB;
constexpr int64_t kLeastImageFloats = 2 * kBandFloats;

struct BlockLayer {
  ConvShape shape;
  int weights;  // the step's port
  Epilogue::Ports ports;
};

class SeparableBlock {
 public:
  SeparableBlock(std::span<const BlockLayer> layers, int threads);

  int64_t thread_scratch_bytes() const {
    return (source_floats_ + target_floats_) * int64_t{sizeof(float)} + gemm_scratch_bytes_;
  }
  void operator()(const KernelCall& call) const;

 private:
  struct Neighbour {
    BlockLayer layer;
    GemmConv conv;
  };

  // Those of the depthwise layer's input that its output's `rows` read.
  Interval SourceRows(Interval rows) const;
  void RunRows(const KernelCall& call, int64_t image, Interval rows, float* scratch) const;

  BlockLayer depthwise_;
  Sweep sweep_;
  std::optional<Neighbour> before_, after_;
  int64_t parts_;  // of an image, for the threads
  int64_t band_rows_;
  int64_t source_floats_ = 0, target_floats_ = 0;
  int64_t gemm_scratch_bytes_ = 0;
};

SeparableBlock::SeparableBlock(std::span<const BlockLayer> layers, int threads)
    : depthwise_(layers[layers[0].shape.depthwise() ? 0 : 1]), sweep_(depthwise_.shape.Forward()) {
  const ConvShape& shape = depthwise_.shape;
  const WindowAxis& down = shape.window[0];
  const int64_t pitch = shape.x.width * shape.x.channels;
  parts_ = threads / std::gcd<int64_t>(threads, shape.x.count);
  band_rows_ = std::max<int64_t>(kBandFloats / pitch - down.extent(), 0) / down.stride + 1;

  const auto neighbour = [&](const BlockLayer& layer) {
    GemmConv conv(layer.shape, /*is_gradient=*/false, 1, nullptr);
    gemm_scratch_bytes_ = std::max(gemm_scratch_bytes_, conv.thread_scratch_bytes());
    return Neighbour{layer, std::move(conv)};
  };
  if (!layers.front().shape.depthwise()) {
    before_ = neighbour(layers.front());
    const int64_t rows = std::min((band_rows_ - 1) * down.stride + down.extent(), shape.x.height);
    source_floats_ = RoundUp(rows * pitch, 16);
  }
  if (!layers.back().shape.depthwise()) {
    after_ = neighbour(layers.back());
    target_floats_ = RoundUp(band_rows_ * shape.y.width * shape.y.channels, 16);
  }
}

Interval SeparableBlock::SourceRows(Interval rows) const {
  const SweepAxis& y = sweep_.y;
  return {std::clamp<int64_t>(y.Source(rows.begin, 0), 0, y.source_size),
          std::clamp<int64_t>(y.Source(rows.end - 1, y.taps - 1) + 1, 0, y.source_size)};
}

void SeparableBlock::operator()(const KernelCall& call) const {
  const Images& y = depthwise_.shape.y;
  call.ParallelFor(y.count * parts_, [&](int64_t task, int thread) {
    RunRows(call, task / parts_, Portion{task % parts_, parts_}.Of(y.height),
            call.thread_scratch(thread));
  });
}

// The layer's sink from `pixel` on, with those rows going to `band` instead.
Sink SinkIntoBand(const KernelCall& call, const BlockLayer& layer, int64_t pixel, float* band) {
  Sink sink = layer.ports.Bind(call);
  sink.stride = 0;
  sink = sink.At(pixel);
  sink.data = band;
  sink.stride = layer.shape.y.channels;
  return sink;
}

void SeparableBlock::RunRows(const KernelCall& call, int64_t image, Interval rows,
                             float* scratch) const {
  const Images& x = depthwise_.shape.x;
  const Images& y = depthwise_.shape.y;
  const int64_t pitch = x.width * x.channels;
  const auto source_pixel = [&](int64_t row) { return (image * x.height + row) * x.width; };
  float* const sources = scratch;
  float* const targets = sources + source_floats_;
  auto* const gemm_scratch = reinterpret_cast<std::byte*>(targets + target_floats_);

  Interval held;  // the rows in `sources`
  const int64_t bands = CeilDiv(rows.size(), band_rows_);
  for (int64_t index = 0; index < bands; ++index) {
    const Interval share = Portion{index, bands}.Of(rows.size());
    const Interval band = {rows.begin + share.begin, rows.begin + share.end};
    const Interval needed = SourceRows(band);
    if (before_) {
      const int64_t kept = std::max<int64_t>(held.end - needed.begin, 0);
      std::memmove(sources, sources + (held.size() - kept) * pitch, kept * pitch * sizeof(float));
      const Interval pixels = {source_pixel(needed.begin + kept), source_pixel(needed.end)};
      before_->conv.RunPixels(
          pixels, call.input(0), call.input(before_->layer.weights),
          SinkIntoBand(call, before_->layer, pixels.begin, sources + kept * pitch), gemm_scratch);
      held = needed;
    }

    // The band's rows are an image of their own.
    Sweep sweep = sweep_;
    sweep.y.source_first = sweep_.y.Source(band.begin, 0) - needed.begin;
    sweep.y.source_size = needed.size();
    const int64_t pixel = (image * y.height + band.begin) * y.width;
    DepthwiseSweep(sweep, {0, band.size()}, x.channels,
                   before_ ? sources : call.input(0) + source_pixel(needed.begin) * x.channels,
                   call.input(depthwise_.weights),
                   after_ ? SinkIntoBand(call, depthwise_, pixel, targets)
                          : depthwise_.ports.Bind(call).At(pixel));
    if (after_) {
      after_->conv.RunPixels({0, band.size() * y.width}, targets, call.input(after_->layer.weights),
                             after_->layer.ports.Bind(call).At(pixel), gemm_scratch);
    }
  }
}

// Small images stay in cache anyway, and each band would read the neighbour's weights again.
bool GainsByBands(const ConvShape& depthwise, const ConvShape& neighbour) {
  const Images& x = depthwise.x;
  const int64_t image_floats = x.height * x.width * x.channels;
  return depthwise.depthwise() && depthwise.window != Window{} && neighbour.groups == 1 &&
         !Winograd::Applies(neighbour) && image_floats >= kLeastImageFloats &&
         neighbour.depth() * neighbour.y.channels <= kBandFloats;
}

// The convolution that alone reads the result so far, if it could run now.
const Node* NextConv(const Lowering& lowering, const Epilogue& epilogue) {
  const Node* next = lowering.SoleReader(epilogue.result());
  if (next == nullptr || next->op.As<op::Conv>() == nullptr) return nullptr;
  const auto is_available = [&](TensorId id) { return lowering.IsAvailable(id); };
  return std::ranges::all_of(std::span(next->inputs).subspan(1), is_available) ? next : nullptr;
}

}  // namespace

std::optional<Task> FuseSeparableBlock(const ConvShape& first, Lowering& lowering,
                                       Epilogue& epilogue) {
  std::vector<BlockLayer> layers = {{first, 1, epilogue.ports()}};
  while (const Node* next = NextConv(lowering, epilogue)) {
    const ConvShape shape(*next->op.As<op::Conv>(), lowering.type(next->inputs[0]).shape,
                          lowering.type(next->outputs[0]).shape.back());
    const ConvShape& last = layers.back().shape;
    if (last.depthwise() ? shape.window != Window{} || !GainsByBands(last, shape)
                         : layers.size() > 1 || !GainsByBands(shape, last)) {
      break;
    }
    const int weights = epilogue.MoveOn(*next, shape.depthwise() ? "depthwise" : next->op.Name(),
                                        lowering.Read(next->inputs[1], shape.WeightLayout()));
    if (next->inputs.size() > 2) epilogue.AddBias(next->inputs[2]);
    epilogue.FuseFollowers();
    layers.push_back({shape, weights, epilogue.ports()});
  }
  if (layers.size() == 1) return std::nullopt;

  const SeparableBlock block(layers, lowering.options().threads);
  Task task{.name = first.depthwise() ? "depthwise" : "",
            .kernel = block,
            .thread_scratch_bytes = block.thread_scratch_bytes()};
  for (const BlockLayer& layer : layers) {
    task.work += layer.shape.Work();
    task.flops += layer.shape.Flops();
  }
  return task;
}

}  // namespace snugfit::cpu
