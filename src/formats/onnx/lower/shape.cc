#include "base/arithmetic.h"
#include "formats/layers/arrange.h"
#include "formats/onnx/operators.h"
#include "graph/ops/checks.h"
#include "graph/ops/elementwise.h"
#include "graph/ops/movement.h"
#include "graph/ops/resample.h"

namespace snugfit::onnx {
namespace {

// Counts a negative position from the end, and then brings it into [low, high].
int64_t ClampPosition(int64_t position, int64_t size, int64_t low, int64_t high) {
  return std::max(low, std::min(position < 0 ? position + size : position, high));
}

// The first `count` axes, unless others are given.
Shape AxesOrLeading(Shape axes, size_t count, int rank) {
  if (axes.empty()) {
    while (axes.size() < count) axes.push_back(std::ssize(axes));
  }
  if (axes.size() != count) Reject("it has values for {} axes, but names {}", count, axes.size());
  for (int64_t& axis : axes) axis = NormalizeAxis(axis, rank);
  return axes;
}

Value ShapeOf(const Call& call) {
  const Shape shape = call.Input(0).shape();
  const int64_t rank = std::ssize(shape);
  const int64_t start = ClampPosition(call.Int("start", 0), rank, 0, rank);
  const int64_t end = ClampPosition(call.Int("end", rank), rank, start, rank);
  return call.Constant({end - start}, {shape.begin() + start, shape.begin() + end});
}

Value LowerReshape(const Call& call) {
  const Value x = call.Input(0);
  Shape shape = call.InputInts(1);
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    if (shape[axis] == 0 && !call.Flag("allowzero")) shape[axis] = x.dim(axis);
  }
  return Reshape(x, shape);
}

Value Flatten(const Call& call) {
  const Value x = call.Input(0);
  const Shape shape = x.shape();
  const int axis = call.Int("axis", 1) == x.rank() ? x.rank() : call.Axis(x.rank(), 1);
  return Reshape(x, {ElementCount(std::span(shape).first(axis)),
                     ElementCount(std::span(shape).subspan(axis))});
}

Value LowerSqueeze(const Call& call) {
  const Value x = call.Input(0);
  if (const Shape axes = call.IntsOrInput("axes", 1); !axes.empty()) return Squeeze(x, axes);
  Shape shape = x.shape();
  std::erase(shape, 1);
  return Reshape(x, shape);
}

Value LowerTranspose(const Call& call) {
  const Value x = call.Input(0);
  Shape reversed;
  for (int axis = x.rank() - 1; axis >= 0; --axis) reversed.push_back(axis);
  std::vector<int> permutation;
  for (const int64_t axis : call.Ints("perm", reversed)) {
    permutation.push_back(NormalizeAxis(axis, x.rank()));
  }
  return Transpose(x, permutation);
}

Value Expand(const Call& call) {
  return Broadcast(call.Input(0), BroadcastShapes(call.Input(0).shape(), call.InputInts(1)));
}

Value LowerConcat(const Call& call) {
  // Exporters write an empty list as a vector, whatever it is joined to.
  Values parts = call.Inputs();
  std::erase_if(parts, [](Value part) { return part.shape() == Shape{0}; });
  return parts.empty() ? call.Input(0) : Concat(parts, call.Int("axis"));
}

Values LowerSplit(const Call& call) {
  const Value x = call.Input(0);
  const int axis = call.Axis(x.rank(), 0);
  Shape sizes = call.IntsOrInput("split", 1);
  if (sizes.empty()) {
    const int64_t each = CeilDiv(x.dim(axis), std::max(call.output_count(), 1));
    for (int64_t part = 0; part < call.output_count(); ++part) {
      sizes.push_back(std::clamp<int64_t>(x.dim(axis) - part * each, 0, each));
    }
  }
  return Split(x, axis, sizes);
}

Range SliceRange(int64_t start, int64_t end, int64_t step, int64_t size) {
  if (step == 0) Reject("it has a step of 0");
  if (size == 0) return {};
  step = std::clamp(step, -size, size);
  const int64_t high = step > 0 ? size : size - 1;
  start = ClampPosition(start, size, 0, high);
  end = ClampPosition(end, size, step > 0 ? 0 : -1, high);
  const int64_t distance = step > 0 ? end - start : start - end;
  if (distance <= 0) return {};
  return {start, CeilDiv(distance, std::abs(step)), step};
}

Value LowerSlice(const Call& call) {
  const Value x = call.Input(0);
  const Shape starts = call.IntsOrInput("starts", 1);
  const Shape ends = call.IntsOrInput("ends", 2);
  const Shape axes = AxesOrLeading(call.IntsOrInput("axes", 3), starts.size(), x.rank());
  const Shape steps = call.HasInput(4) ? call.InputInts(4) : Shape(starts.size(), 1);
  if (ends.size() != starts.size() || steps.size() != starts.size()) {
    Reject("it has {} starts, {} ends and {} steps", starts.size(), ends.size(), steps.size());
  }
  Region region = WholeRegion(x.shape());
  for (size_t i = 0; i < axes.size(); ++i) {
    region[axes[i]] = SliceRange(starts[i], ends[i], steps[i], x.dim(axes[i]));
  }
  return Slice(x, region);
}

// For a fill that is known only at run time, or that a double cannot hold.
Value PadWithTensor(Value x, const Shape& before, const Shape& after, Value fill) {
  const Value inside = Pad(Cast(Full(x, x.shape(), 1), DType::kBool), before, after);
  return Select(inside, Pad(x, before, after), Reshape(fill, {}));
}

Value LowerPad(const Call& call) {
  const Value x = call.Input(0);
  const Shape pads = call.IntsOrInput("pads", 1);
  const size_t count = call.HasInput(3) ? call.Input(3).type().elements() : x.rank();
  const Shape axes = AxesOrLeading(call.IntsOrInput("axes", 3), count, x.rank());
  if (pads.size() != 2 * count) Reject("it has {} pads for {} axes", pads.size(), count);
  Shape before(x.rank());
  Shape after(x.rank());
  for (size_t i = 0; i < count; ++i) {
    before[axes[i]] = pads[i];
    after[axes[i]] = pads[count + i];
  }
  const auto mode = call.Choice<std::optional<EdgeMode>>("mode", {{"constant", std::nullopt},
                                                                  {"edge", EdgeMode::kRepeat},
                                                                  {"reflect", EdgeMode::kReflect},
                                                                  {"wrap", EdgeMode::kWrap}});
  if (mode) return PadFromEdges(x, before, after, *mode);
  const std::optional<double> fill =
      call.HasInput(2) ? call.ConstantScalar(2) : call.Float("value", 0);
  if (fill && (IsFloat(x.dtype()) || std::abs(*fill) < 0x1p53)) return Pad(x, before, after, *fill);
  return PadWithTensor(x, before, after, call.Input(2));
}

Value CenterCropPad(const Call& call) {
  const Value x = call.Input(0);
  const Shape sizes = call.InputInts(1);
  const Shape axes = AxesOrLeading(call.Ints("axes"), sizes.size(), x.rank());
  Shape before(x.rank());
  Shape after(x.rank());
  for (size_t i = 0; i < axes.size(); ++i) {
    const int64_t added = CheckedAdd(sizes[i], -x.dim(axes[i]));
    before[axes[i]] = added / 2;
    after[axes[i]] = added - added / 2;
  }
  return Pad(x, before, after);
}

Value LowerDepthToSpace(const Call& call) {
  const auto order = call.Choice<BlockOrder>(
      "mode", {{"DCR", BlockOrder::kPixelsOutermost}, {"CRD", BlockOrder::kChannelsOutermost}});
  return MoveAxis(DepthToSpace(MoveAxis(call.Input(0), 1, -1), call.Int("blocksize"), order), -1,
                  1);
}

Value LowerSpaceToDepth(const Call& call) {
  return MoveAxis(SpaceToDepth(MoveAxis(call.Input(0), 1, -1), call.Int("blocksize")), -1, 1);
}

constexpr OperatorRule kShapeRules[] = {
    {"Shape", ShapeOf, kNoGradient},
    {"Size", +[](const Call& call) { return call.Constant(call.Input(0).type().elements()); },
     kNoGradient},
    {"Identity", +[](const Call& call) { return Operands{call.AnyInput(0)}; }},
    {"Reshape", LowerReshape},
    {"Flatten", Flatten},
    {"Squeeze", LowerSqueeze},
    {"Unsqueeze",
     +[](const Call& call) { return Unsqueeze(call.Input(0), call.IntsOrInput("axes", 1)); }},
    {"Transpose", LowerTranspose},
    {"Expand", Expand},
    {"Tile", +[](const Call& call) { return Tile(call.Input(0), call.InputInts(1)); }},
    {"Concat", LowerConcat},
    {"Split", LowerSplit},
    {"Slice", LowerSlice},
    {"Pad", LowerPad},
    {"CenterCropPad", CenterCropPad},
    {"DepthToSpace", LowerDepthToSpace},
    {"SpaceToDepth", LowerSpaceToDepth},
};

}  // namespace

OperatorRules ShapeRules() { return kShapeRules; }

}  // namespace snugfit::onnx
