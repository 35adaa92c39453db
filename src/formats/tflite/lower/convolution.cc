#include "base/arithmetic.h"
#include "formats/layers/sliding.h"
#include "formats/tflite/operators.h"
#include "graph/ops/conv.h"
#include "graph/ops/elementwise.h"
#include "graph/ops/matmul.h"
#include "graph/ops/movement.h"
#include "graph/ops/pool.h"

namespace snugfit::tflite {
namespace {

void ApplyPadding(WindowAxis& axis, fb::Padding padding, int64_t image_size) {
  if (padding == fb::Padding::SAME) {
    axis.PadSame(image_size);
  } else if (padding != fb::Padding::VALID) {
    Reject("padding {} is neither SAME nor VALID", static_cast<int>(padding));
  }
}

// `window` has its sizes and dilations; the options add strides and padding over `image`.
template <class Options>
Window Slide(Window window, const Options& options, Value image) {
  window[0].stride = options.stride_h();
  window[1].stride = options.stride_w();
  ApplyPadding(window[0], options.padding(), image.dim(-3));
  ApplyPadding(window[1], options.padding(), image.dim(-2));
  return window;
}

// Some converters store a bias with leading axes of size 1.
std::optional<Value> Bias(const Operation& op, int slot, int input_slot = 0) {
  if (!op.Has(slot)) return std::nullopt;
  return Reshape(op.BiasInput(slot, input_slot, /*weights_slot=*/1), {-1});
}

Value SwapChannels(Value weights) { return Transpose(weights, {3, 1, 2, 0}); }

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
  return Convolve<fb::DepthwiseConv2DOptions>(op, SwapChannels(op.Input(1)));
}

// For weights that start with [KD, KH, KW].
WindowAxes VolumeWindow(const fb::Conv3DOptions& options, Value weights) {
  return {{weights.dim(0), options.stride_d(), options.dilation_d()},
          {weights.dim(1), options.stride_h(), options.dilation_h()},
          {weights.dim(2), options.stride_w(), options.dilation_w()}};
}

// The weights are [KD, KH, KW, C, O].
Value Conv3d(const Operation& op) {
  const auto& options = op.Options<fb::Conv3DOptions>();
  const Value x = op.Input(0);
  const Value weights = op.Input(1);
  WindowAxes axes = VolumeWindow(options, weights);
  for (int axis = 0; axis < 3; ++axis) ApplyPadding(axes[axis], options.padding(), x.dim(axis + 1));
  return Activate(ConvNd(x, MoveAxis(weights, -1, 0), Bias(op, 2), axes, 1), options.activation());
}

// The padding is that of the convolution that leads back from the output.
Value Upsample(Value x, Value weights, std::optional<Value> bias, WindowAxes axes,
               fb::Padding padding, const Shape& output_size) {
  for (int axis = 0; axis < std::ssize(axes); ++axis) {
    ApplyPadding(axes[axis], padding, output_size[axis]);
    if (const int64_t size = axes[axis].OutputSize(output_size[axis]); size != x.dim(axis + 1)) {
      Reject("an output axis of {} needs an input axis of {}, but the input is {}",
             output_size[axis], size, ToString(x.shape()));
    }
  }
  return TransposedConv(x, weights, bias, axes, output_size);
}

// The weights are [O, KH, KW, C].
Value TransposeConv(const Operation& op) {
  const auto& options = op.Options<fb::TransposeConvOptions>();
  const Shape shape = op.Integers(0, 4);
  const Value weights = SwapChannels(op.Input(1));
  const WindowAxes axes = {{weights.dim(1), options.stride_h()},
                           {weights.dim(2), options.stride_w()}};
  const Value y =
      Upsample(op.Input(2), weights, Bias(op, 3, 2), axes, options.padding(), {shape[1], shape[2]});
  return Activate(y, options.activation());
}

// The weights are [KD, KH, KW, O, C].
Value TransposeConv3d(const Operation& op) {
  const auto& options = op.Options<fb::Conv3DOptions>();
  const Shape shape = op.Integers(0, 5);
  const Value weights = op.Input(1);
  const Value y =
      Upsample(op.Input(2), MoveAxis(weights, -1, 0), Bias(op, 3), VolumeWindow(options, weights),
               options.padding(), {shape[1], shape[2], shape[3]});
  return Activate(y, options.activation());
}

// MediaPipe's custom operator, whose options are a C struct: padding, stride W, stride H.
Value TransposeConvWithBias(const Operation& op) {
  constexpr int32_t kSame = 1;
  const SharedBytes options = op.CustomOptionBytes();
  const bool same = ReadNumber<int32_t>(*options, 0) == kSame;
  const Value x = op.Input(0);
  const Value weights = SwapChannels(op.Input(1));
  const WindowAxes axes = {{weights.dim(1), ReadNumber<int32_t>(*options, 8)},
                           {weights.dim(2), ReadNumber<int32_t>(*options, 4)}};
  Shape size;
  for (int axis = 0; axis < 2; ++axis) {
    const int64_t last = CheckedMul(x.dim(axis + 1) - 1, axes[axis].stride);
    size.push_back(CheckedAdd(last, same ? axes[axis].stride : axes[axis].size));
  }
  return Upsample(x, weights, Bias(op, 2), axes, same ? fb::Padding::SAME : fb::Padding::VALID,
                  size);
}

Value DenseWeights(const Operation& op) {
  constexpr int8_t kRowMajor = 0;
  constexpr int8_t kBlocksOf16Rows = 127;  // Circle's: each block is stored column by column
  const int8_t format = op.Options<fb::FullyConnectedOptions>().weights_format();
  const Value weights = op.Input(1);
  if (format == kRowMajor) return weights;
  if (format != kBlocksOf16Rows) Reject("weights format {} is not supported", int{format});
  return Reshape(Transpose(Reshape(weights, {-1, weights.dim(1), 16}), {0, 2, 1}), weights.shape());
}

Value FullyConnected(const Operation& op) {
  const auto& options = op.Options<fb::FullyConnectedOptions>();
  const Value weights = DenseWeights(op);
  const Value x = op.Input(0);
  const Value rows = options.keep_num_dims() ? x : Reshape(x, {-1, weights.dim(1)});
  return Activate(Dense(rows, weights, Bias(op, 2)), options.activation());
}

Value BatchMatMul(const Operation& op) {
  const auto& options = op.Options<fb::BatchMatMulOptions>();
  return MatMul(op.Input(0), op.Input(1), options.adjoint_a(), options.adjoint_b());
}

Value BatchMatMulV2(const Operation& op) {
  const CustomOptions options = op.Attributes();
  return MatMul(op.Input(0), op.Input(1), options.Number("adj_x", 0) != 0,
                options.Number("adj_y", 0) != 0);
}

Value PoolOf(PoolKind kind, Value x, const fb::Pool2DOptions& options) {
  return Pool(kind, x,
              Slide({{{.size = options.filter_h()}, {.size = options.filter_w()}}}, options, x));
}

template <PoolKind kKind>
Value Pool2d(const Operation& op) {
  const auto& options = op.Options<fb::Pool2DOptions>();
  return Activate(PoolOf(kKind, op.Input(0), options), options.activation());
}

Value L2Pool2d(const Operation& op) {
  const auto& options = op.Options<fb::Pool2DOptions>();
  const Value x = op.Input(0);
  return Activate(Unary(UnaryKind::kSqrt, PoolOf(PoolKind::kAverage, x * x, options)),
                  options.activation());
}

using enum fb::Builtin;

constexpr OperatorRule kConvolutionRules[] = {
    {AVERAGE_POOL_2D, Pool2d<PoolKind::kAverage>},
    {BATCH_MATMUL, BatchMatMul},
    {CONV_2D, Conv2d},
    {CONV_3D, Conv3d},
    {CONV_3D_TRANSPOSE, TransposeConv3d},
    {DEPTHWISE_CONV_2D, DepthwiseConv2d},
    {FULLY_CONNECTED, FullyConnected},
    {L2_POOL_2D, L2Pool2d},
    {MAX_POOL_2D, Pool2d<PoolKind::kMax>},
    {TRANSPOSE_CONV, TransposeConv},
    {CUSTOM, BatchMatMulV2, kHasGradient, "BatchMatMulV2"},
    {CUSTOM, TransposeConvWithBias, kHasGradient, "Convolution2DTransposeBias"},
};

}  // namespace

OperatorRules ConvolutionRules() { return kConvolutionRules; }

}  // namespace snugfit::tflite
