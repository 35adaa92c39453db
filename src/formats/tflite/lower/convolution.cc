#include "base/fail.h"
#include "formats/tflite/operators.h"
#include "graph/ops/conv.h"
#include "graph/ops/movement.h"
#include "graph/ops/pool.h"

namespace snugfit::tflite {
namespace {

// `window` has its sizes and dilations; the options add strides and padding over `image`.
template <class Options>
Window Slide(Window window, const Options& options, Value image) {
  window[0].stride = options.stride_h();
  window[1].stride = options.stride_w();
  if (options.padding() == fb::Padding::SAME) {
    window[0].PadSame(image.dim(-3));
    window[1].PadSame(image.dim(-2));
  } else if (options.padding() != fb::Padding::VALID) {
    Reject("padding {} is neither SAME nor VALID", static_cast<int>(options.padding()));
  }
  return window;
}

// Some converters store a bias with leading axes of size 1.
std::optional<Value> Bias(const Operation& op, int slot) {
  return op.Has(slot) ? std::optional(Reshape(op.Input(slot), {-1})) : std::nullopt;
}

template <class Options>
Value Convolve(const Operation& op, Value weights) {
  const auto& options = op.Options<Options>();
  const Value x = op.Input(0);
  const Window window = Slide({{{.size = weights.dim(1), .dilation = options.dilation_h()},
                                {.size = weights.dim(2), .dilation = options.dilation_w()}}},
                              options, x);
  const int64_t groups = std::max<int64_t>(x.dim(-1) / std::max<int64_t>(weights.dim(3), 1), 1);
  return Activate(Conv(x, weights, Bias(op, 2), window, groups), options.activation());
}

Value Conv2d(const Operation& op) { return Convolve<fb::Conv2DOptions>(op, op.Input(1)); }

// The weights are [1, KH, KW, O].
Value DepthwiseConv2d(const Operation& op) {
  return Convolve<fb::DepthwiseConv2DOptions>(op, Transpose(op.Input(1), {3, 1, 2, 0}));
}

Value FullyConnected(const Operation& op) {
  const auto& options = op.Options<fb::FullyConnectedOptions>();
  if (options.weights_format() != 0) {
    Reject("weights format {} is not supported", static_cast<int>(options.weights_format()));
  }
  const Value weights = op.Input(1);
  const Value x =
      options.keep_num_dims() ? op.Input(0) : Reshape(op.Input(0), {-1, weights.dim(1)});
  return Activate(Dense(x, weights, Bias(op, 2)), options.activation());
}

template <PoolKind kKind>
Value Pool2d(const Operation& op) {
  const auto& options = op.Options<fb::Pool2DOptions>();
  const Value x = op.Input(0);
  const Window window =
      Slide({{{.size = options.filter_h()}, {.size = options.filter_w()}}}, options, x);
  return Activate(Pool(kKind, x, window), options.activation());
}

using enum fb::Builtin;

constexpr OperatorRule kRules[] = {
    {AVERAGE_POOL_2D, Pool2d<PoolKind::kAverage>}, {CONV_2D, Conv2d},
    {DEPTHWISE_CONV_2D, DepthwiseConv2d},          {FULLY_CONNECTED, FullyConnected},
    {MAX_POOL_2D, Pool2d<PoolKind::kMax>},
};

}  // namespace

OperatorRules ConvolutionRules() { return kRules; }

}  // namespace snugfit::tflite
