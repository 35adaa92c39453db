#include "base/arithmetic.h"
#include "formats/layers/arrange.h"
#include "formats/layers/sliding.h"
#include "formats/onnx/operators.h"
#include "graph/ops/checks.h"
#include "graph/ops/elementwise.h"
#include "graph/ops/indexing.h"
#include "graph/ops/movement.h"
#include "graph/ops/reduce.h"
#include "graph/ops/top_k.h"

namespace snugfit::onnx {
namespace {

enum class AutoPad : uint8_t { kExplicit, kValid, kSameUpper, kSameLower };

Value ChannelsLast(Value x) { return MoveAxis(x, 1, -1); }
Value ChannelsFirst(Value x) { return MoveAxis(x, -1, 1); }

Shape SpatialSizes(Value x) {
  RequireRankAtLeast(x.type(), 3);
  const Shape shape = x.shape();
  return {shape.begin() + 2, shape.end()};
}

AutoPad AutoPadOf(const Call& call) {
  if (call.Text("auto_pad", "").empty()) return AutoPad::kExplicit;
  return call.Choice<AutoPad>("auto_pad", {{"NOTSET", AutoPad::kExplicit},
                                           {"VALID", AutoPad::kValid},
                                           {"SAME_UPPER", AutoPad::kSameUpper},
                                           {"SAME_LOWER", AutoPad::kSameLower}});
}

Shape ListOf(const Call& call, std::string_view name, size_t count, int64_t otherwise) {
  Shape values = call.Ints(name, Shape(count, otherwise));
  if (values.size() != count) Reject("{} has {} values, but needs {}", name, values.size(), count);
  constexpr int64_t kLimit = int64_t{1} << 30;
  for (const int64_t value : values) {
    if (value < 0 || value > kLimit) Reject("{} must be from 0 to 2^30, not {}", name, value);
  }
  return values;
}

// With the explicit pads only.
WindowAxes ReadWindow(const Call& call, const Shape& kernel) {
  const size_t count = kernel.size();
  const Shape strides = ListOf(call, "strides", count, 1);
  const Shape dilations = ListOf(call, "dilations", count, 1);
  const Shape pads =
      AutoPadOf(call) == AutoPad::kExplicit ? ListOf(call, "pads", 2 * count, 0) : Shape(2 * count);
  WindowAxes axes;
  for (size_t i = 0; i < count; ++i) {
    axes.push_back({kernel[i], strides[i], dilations[i], pads[i], pads[count + i]});
  }
  return axes;
}

// The window over input 0, with automatic padding worked out.
WindowAxes SlidingWindow(const Call& call, const Shape& kernel) {
  WindowAxes axes = ReadWindow(call, kernel);
  const AutoPad auto_pad = AutoPadOf(call);
  for (int i = 0; i < std::ssize(axes) && auto_pad >= AutoPad::kSameUpper; ++i) {
    axes[i].PadSame(call.Input(0).dim(i + 2));
    if (auto_pad == AutoPad::kSameLower) std::swap(axes[i].pad_before, axes[i].pad_after);
  }
  return axes;
}

// The size of the smallest input over which the window has `count` positions.
int64_t SpannedSize(const WindowAxis& axis, int64_t count) {
  return CheckedAdd(CheckedMul(count - 1, axis.stride), CheckedMul(axis.size - 1, axis.dilation) +
                                                            1 - axis.pad_before - axis.pad_after);
}

Value LowerConv(const Call& call) {
  const WindowAxes axes = SlidingWindow(call, SpatialSizes(call.Input(1)));
  const Value x = ChannelsLast(call.Input(0));
  return ChannelsFirst(
      ConvNd(x, ChannelsLast(call.Input(1)), call.OptionalInput(2), axes, call.Int("group", 1)));
}

Value ConvTranspose(const Call& call) {
  const Value x = call.Input(0);
  WindowAxes axes = ReadWindow(call, SpatialSizes(call.Input(1)));
  const Shape extra = ListOf(call, "output_padding", axes.size(), 0);
  const Shape wanted = call.Ints("output_shape");  // may start with N and C
  const AutoPad auto_pad = AutoPadOf(call);
  Shape sizes;
  for (int i = 0; i < std::ssize(axes); ++i) {
    WindowAxis& axis = axes[i];
    const bool is_given = wanted.size() >= axes.size();
    const bool is_derived = is_given || auto_pad >= AutoPad::kSameUpper;
    if (is_derived) axis.pad_before = axis.pad_after = 0;
    const int64_t natural = CheckedAdd(SpannedSize(axis, x.dim(i + 2)), extra[i]);
    sizes.push_back(is_given     ? wanted[wanted.size() - axes.size() + i]
                    : is_derived ? CheckedMul(x.dim(i + 2), axis.stride)
                                 : natural);
    if (sizes[i] < 1) Reject("its output would have an axis of size {}", sizes[i]);
    if (!is_derived) continue;
    const int64_t cut = std::max<int64_t>(natural - sizes[i], 0);
    axis.pad_before = auto_pad == AutoPad::kSameUpper ? cut / 2 : cut - cut / 2;
  }
  const Value image = ChannelsLast(x);
  return ChannelsFirst(TransposedConv(image, ChannelsLast(call.Input(1)), call.OptionalInput(2),
                                      axes, sizes, call.Int("group", 1)));
}

WindowAxes PoolWindow(const Call& call) {
  return SlidingWindow(call, ListOf(call, "kernel_shape", SpatialSizes(call.Input(0)).size(), 0));
}

// Under "ceil_mode" a last window may hang over the end, if it starts before the padding does.
WindowAxes WithOverhang(const Call& call, WindowAxes axes) {
  for (int i = 0; i < std::ssize(axes) && call.Flag("ceil_mode"); ++i) {
    WindowAxis& axis = axes[i];
    if (axis.stride < 1) break;
    const int64_t size = call.Input(0).dim(i + 2);
    const int64_t slack = size + axis.pad_before + axis.pad_after - axis.extent();
    const int64_t last_start = RoundUp(std::max<int64_t>(slack, 0), axis.stride);
    if (last_start < size + axis.pad_before) axis.pad_after += last_start - slack;
  }
  return axes;
}

Value AveragePool(const Call& call) {
  const WindowAxes declared = PoolWindow(call);
  WindowAxes axes = WithOverhang(call, declared);
  Value x = ChannelsLast(call.Input(0));
  if (call.Flag("count_include_pad")) {
    x = PadSpatial(x, declared, 0);
    for (size_t i = 0; i < axes.size(); ++i) {
      axes[i].pad_before = 0;
      axes[i].pad_after -= declared[i].pad_after;
    }
  }
  return ChannelsFirst(PoolNd(PoolKind::kAverage, x, axes));
}

// Each element's position in the flattened tensor, whose spatial axes may be in reverse order.
Value FlatPositions(Value x, bool column_major) {
  std::vector<int> order = IdentityPermutation(x.rank());
  if (column_major) std::reverse(order.begin() + 2, order.end());
  return Transpose(Reshape(Iota(x.graph(), x.type().elements()), Permute(x.shape(), order)), order);
}

Values MaxPool(const Call& call) {
  const DType dtype = call.Input(0).dtype();
  const WindowAxes axes = WithOverhang(call, PoolWindow(call));
  const Value x = ChannelsLast(Cast(call.Input(0), SizeOf(dtype) == 1 ? DType::kFloat32 : dtype));
  const Value y = Cast(ChannelsFirst(PoolNd(PoolKind::kMax, x, axes)), dtype);
  if (!call.Wants(1)) return {y};
  const Value positions = ChannelsLast(FlatPositions(call.Input(0), call.Flag("storage_order")));
  const Value winners =
      ArgReduce(Extreme::kLargest, Unfold(x, axes, -kInfinity), -1, /*keep_axis=*/true);
  return {y, ChannelsFirst(Squeeze(GatherElements(Unfold(positions, axes, 0), winners, -1), {-1}))};
}

Value MaxUnpool(const Call& call) {
  const Value x = call.Input(0);
  const WindowAxes axes = PoolWindow(call);
  Shape shape = x.shape();
  for (size_t i = 0; i < axes.size(); ++i) shape[i + 2] = SpannedSize(axes[i], shape[i + 2]);
  const Value zeros = Full(x, {ElementCount(shape)}, 0);
  const Value y = Reshape(Scatter(zeros, call.Input(1), x, 0, ScatterMode::kReplace), shape);
  if (!call.HasInput(2)) return y;
  Shape after = call.InputInts(2);
  for (int axis = 0; axis < std::ssize(after); ++axis) {
    after[axis] = CheckedAdd(after[axis], -y.dim(axis));
  }
  return Pad(y, Shape(after.size()), after);
}

// (sum |x|^p)^(1/p).
Value LpNorm(const Call& call, const std::function<Value(Value)>& sum) {
  const Value x = Unary(UnaryKind::kAbs, call.Input(0));
  const auto p = static_cast<double>(call.Int("p", 2));
  const Value total = sum(Binary(BinaryKind::kPow, x, Scalar(x, p)));
  return Binary(BinaryKind::kPow, total, Scalar(x, 1 / p));
}

Value LpPool(const Call& call) {
  return LpNorm(call, [&](Value terms) {
    WindowAxes axes = WithOverhang(call, PoolWindow(call));
    const Value padded = PadSpatial(ChannelsLast(terms), axes, 0);
    double count = 1;
    for (WindowAxis& axis : axes) {
      axis.pad_before = axis.pad_after = 0;
      count *= axis.size;
    }
    return ChannelsFirst(PoolNd(PoolKind::kAverage, padded, axes) * count);
  });
}

Value ReduceSpatially(ReduceKind kind, Value x) {
  Shape axes;
  for (int axis = 1; axis < x.rank() - 1; ++axis) axes.push_back(axis);
  return ChannelsFirst(Reduce(kind, ChannelsLast(x), axes, /*keep_axes=*/true));
}

template <ReduceKind kKind>
Value GlobalPool(const Call& call) {
  return ReduceSpatially(kKind, call.Input(0));
}

Value GlobalLpPool(const Call& call) {
  return LpNorm(call, [](Value terms) { return ReduceSpatially(ReduceKind::kSum, terms); });
}

// Adds each column's elements to where Unfold() would have read them.
Value Col2Im(const Call& call) {
  const Value x = call.Input(0);  // [N, C * window, blocks]
  const Shape image = call.InputInts(1);
  const int64_t pixels = ElementCount(image);
  const Value positions = Unsqueeze(Reshape(Iota(call.graph(), pixels), image), {0, -1});
  // Padding goes to one more pixel, which is dropped.
  const Value read = Unfold(positions, ReadWindow(call, call.InputInts(2)), pixels);
  const Value targets = Transpose(Reshape(read, {-1, read.dim(-1)}), {1, 0});
  const Value columns = Reshape(x, {x.dim(0), -1, targets.dim(0), targets.dim(1)});
  Shape shape = {x.dim(0), columns.dim(1), pixels + 1};
  const Value sums = Scatter(Full(x, shape, 0), targets, columns, 2, ScatterMode::kAdd);
  shape.pop_back();
  shape.insert(shape.end(), image.begin(), image.end());
  return Reshape(Slice(sums, 2, {0, pixels}), shape);
}

constexpr OperatorRule kConvolutionRules[] = {
    {"Conv", LowerConv},
    {"ConvTranspose", ConvTranspose},
    {"Col2Im", Col2Im},
    {"AveragePool", AveragePool},
    {"MaxPool", MaxPool},
    {"MaxUnpool", MaxUnpool},
    {"LpPool", LpPool},
    {"GlobalAveragePool", GlobalPool<ReduceKind::kMean>},
    {"GlobalMaxPool", GlobalPool<ReduceKind::kMax>},
    {"GlobalLpPool", GlobalLpPool},
};

}  // namespace

OperatorRules ConvolutionRules() { return kConvolutionRules; }

}  // namespace snugfit::onnx
