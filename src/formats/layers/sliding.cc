#include "formats/layers/sliding.h"

#include "base/arithmetic.h"
#include "formats/layers/arrange.h"
#include "graph/ops/conv.h"
#include "graph/ops/elementwise.h"
#include "graph/ops/movement.h"

namespace snugfit {
namespace {

void RequireSpatialAxes(Value x, const WindowAxes& axes, int most) {
  if (axes.empty() || std::ssize(axes) > most || x.rank() != std::ssize(axes) + 2) {
    Reject("its window has {} axes for {}; it takes 1 to {}, and 2 fewer than the tensor",
           axes.size(), ToString(x.shape()), most);
  }
}

void TakeSizes(Value weights, WindowAxes& axes) {
  RequireSpatialAxes(weights, axes, Graph::kMaxRank);
  for (int axis = 0; axis < std::ssize(axes); ++axis) axes[axis].size = weights.dim(axis + 1);
}

// Slides along one axis, and adds a last axis with the window's positions.
Value UnfoldAxis(Value x, int axis, const WindowAxis& window, double fill) {
  const int64_t count = window.OutputSize(x.dim(axis));
  Shape before(x.rank());
  Shape after(x.rank());
  before[axis] = window.pad_before;
  after[axis] = window.pad_after;
  const Value padded = Pad(x, before, after, fill);
  Values taps;
  for (int64_t tap = 0; tap < window.size; ++tap) {
    taps.push_back(Slice(padded, axis, {tap * window.dilation, count, window.stride}));
  }
  return Stack(taps, -1);
}

Value MergeLastAxes(Value x) {
  Shape shape = x.shape();
  shape.pop_back();
  shape.back() *= x.dim(-1);
  return Reshape(x, shape);
}

// The size of a transposed convolution's result, before any of it is cut.
int64_t SpreadSize(const WindowAxis& window, int64_t count) {
  return CheckedAdd(CheckedMul(count - 1, window.stride),
                    CheckedAdd(CheckedMul(window.size - 1, window.dilation), 1));
}

// These three are TransposedConv() without its bias, by the number of spatial axes.

Value SpreadImage(Value x, Value weights, const WindowAxes& axes, const Shape& sizes,
                  int64_t groups) {
  op::ConvInputGrad op{{.groups = groups}};
  WindowAxes margins(2);
  for (int axis = 0; axis < 2; ++axis) {
    WindowAxis& window = op.conv.window[axis] = axes[axis];
    const int64_t beyond = CheckedAdd(CheckedAdd(window.pad_before, sizes[axis]),
                                      -SpreadSize(window, x.dim(axis + 1)));
    // A convolution leaves fewer than `stride` positions unread at the end; more must be padded.
    margins[axis].pad_before = CheckedMul(std::min<int64_t>(window.pad_before, 0), -1);
    margins[axis].pad_after = beyond >= window.stride ? beyond : 0;
    window.pad_before = std::max<int64_t>(window.pad_before, 0);
    window.pad_after = CheckedMul(std::min<int64_t>(beyond, 0), -1);
    op.input_size[axis] = sizes[axis] - margins[axis].pad_before - margins[axis].pad_after;
  }
  return PadSpatial(x.graph().ApplyOne(op, {x, weights}), margins, 0);
}

Value SpreadLine(Value x, Value weights, const WindowAxes& axes, const Shape& sizes,
                 int64_t groups) {
  const Value column = Unsqueeze(x, {2});
  return Squeeze(SpreadImage(column, Unsqueeze(weights, {2}), {axes[0], {}}, {sizes[0], 1}, groups),
                 {2});
}

// Each plane is spread with the window's depth among its output channels, and those are then added
// up at the depths they belong to.
Value SpreadVolume(Value x, Value weights, const WindowAxes& axes, const Shape& sizes,
                   int64_t groups) {
  const WindowAxis& depth = axes[0];
  const Value planes = Reshape(x, {-1, x.dim(2), x.dim(3), x.dim(4)});
  const Value spread = SpreadImage(planes, MergeLastAxes(MoveAxis(weights, 1, -1)),
                                   {axes[1], axes[2]}, {sizes[1], sizes[2]}, groups);
  const Value taps = Reshape(spread, {x.dim(0), x.dim(1), sizes[1], sizes[2], -1, depth.size});
  const Shape full = {x.dim(0), SpreadSize(depth, x.dim(1)), sizes[1], sizes[2], taps.dim(4)};
  const auto placed = [&](int64_t tap) {
    Region region = WholeRegion(full);
    region[1] = {tap * depth.dilation, x.dim(1), depth.stride};
    return x.graph().ApplyOne(op::Pad{full, region}, {Take(taps, -1, tap)});
  };
  Value sum = placed(0);
  for (int64_t tap = 1; tap < depth.size; ++tap) sum = sum + placed(tap);
  const int64_t beyond = CheckedAdd(CheckedAdd(depth.pad_before, sizes[0]), -full[1]);
  return Pad(sum, {0, -depth.pad_before, 0, 0, 0}, {0, beyond, 0, 0, 0});
}

}  // namespace

Value ConvNd(Value x, Value weights, std::optional<Value> bias, WindowAxes axes, int64_t groups) {
  RequireSpatialAxes(x, axes, 3);
  TakeSizes(weights, axes);
  if (axes.size() == 1) {
    const Value column =
        Conv(Unsqueeze(x, {2}), Unsqueeze(weights, {2}), bias, {axes[0], {}}, groups);
    return Squeeze(column, {2});
  }
  if (axes.size() == 3) {
    // The window's depth joins the channels, and the volume's depth is one more leading axis.
    x = MergeLastAxes(UnfoldAxis(x, 1, axes[0], 0));
    weights = MergeLastAxes(MoveAxis(weights, 1, -1));
  }
  return Conv(x, weights, bias, {axes.end()[-2], axes.back()}, groups);
}

Value TransposedConv(Value x, Value weights, std::optional<Value> bias, WindowAxes axes,
                     const Shape& output_size, int64_t groups) {
  RequireSpatialAxes(x, axes, 3);
  TakeSizes(weights, axes);
  Ensure(output_size.size() == axes.size(), "each spatial axis has an output size");
  MarkWeight(weights, WeightKind::kMatrix);
  const auto spread = axes.size() == 1 ? SpreadLine : axes.size() == 2 ? SpreadImage : SpreadVolume;
  const Value y = spread(x, weights, axes, output_size, groups);
  if (!bias) return y;
  MarkWeight(*bias, WeightKind::kBias);
  return y + *bias;
}

Value PoolNd(PoolKind kind, Value x, const WindowAxes& axes) {
  RequireSpatialAxes(x, axes, Graph::kMaxRank);
  // Both kinds are separable, so the last two axes go together and the others one at a time.
  int remaining = static_cast<int>(axes.size());
  if (remaining >= 2) {
    remaining -= 2;
    x = Pool(kind, x, {axes[remaining], axes[remaining + 1]});
  }
  for (int axis = 1; axis <= remaining; ++axis) {
    Shape shape = x.shape();
    const int64_t outer = ElementCount(std::span(shape).first(axis));
    x = Pool(kind, Reshape(x, {outer, shape[axis], -1, shape.back()}), {axes[axis - 1], {}});
    shape[axis] = x.dim(1);
    x = Reshape(x, shape);
  }
  return x;
}

Value Unfold(Value x, const WindowAxes& axes, double fill) {
  RequireSpatialAxes(x, axes, Graph::kMaxRank);
  x = Unsqueeze(x, {-1});
  for (int axis = 0; axis < std::ssize(axes); ++axis) {
    x = MergeLastAxes(UnfoldAxis(x, axis + 1, axes[axis], fill));
  }
  return x;
}

Value PadSpatial(Value x, const WindowAxes& axes, double fill) {
  RequireSpatialAxes(x, axes, Graph::kMaxRank);
  Shape before(x.rank());
  Shape after(x.rank());
  for (int axis = 0; axis < std::ssize(axes); ++axis) {
    before[axis + 1] = axes[axis].pad_before;
    after[axis + 1] = axes[axis].pad_after;
  }
  return Pad(x, before, after, fill);
}

}  // namespace snugfit
