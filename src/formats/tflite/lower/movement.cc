#include "graph/ops/movement.h"
#include "base/arithmetic.h"
#include "formats/layers/arrange.h"
#include "formats/layers/resize.h"
#include "formats/tflite/operators.h"
#include "graph/ops/checks.h"
#include "graph/ops/resample.h"

namespace snugfit::tflite {
namespace {

struct Margins {
  Shape before;
  Shape after;
};

// From an input of [`count`, 2] that speaks of the axes from `first` on.
Margins MarginsOf(const Operation& op, int slot, int first, int count) {
  const int rank = op.Input(0).rank();
  if (first + count > rank) Reject("it pads {} axes of {}", count, ToString(op.Input(0).shape()));
  const Shape amounts = op.Integers(slot, 2 * count);
  Margins margins{Shape(rank), Shape(rank)};
  for (int i = 0; i < count; ++i) {
    margins.before[first + i] = amounts[2 * i];
    margins.after[first + i] = amounts[2 * i + 1];
  }
  return margins;
}

Value PadWithConstant(const Operation& op) {
  const Value x = op.Input(0);
  const auto [before, after] = MarginsOf(op, 1, 0, x.rank());
  return Pad(x, before, after, op.Has(2) ? op.Number(2) : 0);
}

Value MirrorPad(const Operation& op) {
  const Value x = op.Input(0);
  const auto [before, after] = MarginsOf(op, 1, 0, x.rank());
  const bool reflects = op.Options<fb::MirrorPadOptions>().mode() == fb::MirrorPadMode::REFLECT;
  return PadFromEdges(x, before, after, reflects ? EdgeMode::kReflect : EdgeMode::kSymmetric);
}

Value PermuteAxes(const Operation& op) {
  const Shape permutation = op.Integers(1);
  return Transpose(op.Input(0), {permutation.begin(), permutation.end()});
}

Value ReverseAxes(const Operation& op) {
  Value x = op.Input(0);
  for (const int64_t axis : op.Integers(1)) x = Reverse(x, axis);
  return x;
}

Value ReverseSequence(const Operation& op) {
  const auto& options = op.Options<fb::ReverseSequenceOptions>();
  return ReverseSequences(op.Input(0), op.Input(1), options.sequence_axis(), options.batch_axis());
}

Value Repeat(const Operation& op) { return Tile(op.Input(0), op.Integers(1)); }

Value PixelsToChannels(const Operation& op) {
  return SpaceToDepth(op.Input(0), op.Options<fb::SpaceToDepthOptions>().block_size());
}

Value ChannelsToPixels(const Operation& op) {
  return DepthToSpace(op.Input(0), op.Options<fb::DepthToSpaceOptions>().block_size());
}

// An image is viewed as [N, H, block H, W, block W, ..., the rest], and the batch as
// [block H, block W, ..., N, H, W, ..., the rest]. This leads from the first to the second.
std::vector<int> BlocksFirst(int spatial_axes) {
  std::vector<int> permutation;
  permutation.reserve(2 * spatial_axes + 2);
  for (int axis = 0; axis < spatial_axes; ++axis) permutation.push_back(2 + 2 * axis);
  permutation.push_back(0);
  for (int axis = 0; axis <= spatial_axes; ++axis) permutation.push_back(1 + 2 * axis);
  return permutation;
}

Shape BlockSizes(const Operation& op) {
  Shape blocks = op.Integers(1);
  if (ElementCount(blocks) == 0) Reject("its blocks of {} are empty", ToString(blocks));
  return blocks;
}

Value SpaceToBatch(const Operation& op) {
  const Shape blocks = BlockSizes(op);
  const auto count = static_cast<int>(blocks.size());
  const auto [before, after] = MarginsOf(op, 2, 1, count);
  const Value x = Pad(op.Input(0), before, after);
  Shape view = {x.dim(0)};
  Shape shape = x.shape();
  shape[0] = CheckedMul(shape[0], ElementCount(blocks));
  for (int axis = 0; axis < count; ++axis) {
    if (shape[axis + 1] % blocks[axis] != 0) {
      Reject("blocks of {} do not divide {}", ToString(blocks), ToString(x.shape()));
    }
    shape[axis + 1] /= blocks[axis];
    view.insert(view.end(), {shape[axis + 1], blocks[axis]});
  }
  view.push_back(-1);
  return Reshape(Transpose(Reshape(x, view), BlocksFirst(count)), shape);
}

Value BatchToSpace(const Operation& op) {
  const Shape blocks = BlockSizes(op);
  const auto count = static_cast<int>(blocks.size());
  auto [before, after] = MarginsOf(op, 2, 1, count);
  const Value x = op.Input(0);
  Shape shape = x.shape();
  shape[0] /= ElementCount(blocks);
  Shape view = blocks;
  view.insert(view.end(), shape.begin(), shape.begin() + count + 1);
  view.push_back(ElementCount(std::span(shape).subspan(count + 1)));
  for (int axis = 1; axis <= count; ++axis) {
    shape[axis] = CheckedMul(shape[axis], blocks[axis - 1]);
    before[axis] = -before[axis];
    after[axis] = -after[axis];
  }
  const Value image = Transpose(Reshape(x, view), InversePermutation(BlocksFirst(count)));
  return Pad(Reshape(image, shape), before, after);
}

// Positions are computed in float32, as LiteRT does: that decides which neighbour is nearest.
template <ResizeFilter kFilter, class Options>
Value Resize(const Operation& op) {
  const auto& options = op.Options<Options>();
  const Shape sizes = op.Integers(1, 2);
  const Interpolation interpolation{
      kFilter, options.align_corners() ? NearestRule::kHalfUp : NearestRule::kDown};
  const float center = options.half_pixel_centers() ? 0.5F : 0;
  const float shift = kFilter == ResizeFilter::kLinear ? center : 0;
  Value x = op.Input(0);
  for (const int axis : {2, 1}) {
    const int64_t size = sizes[axis - 1];
    if (size < 1) Reject("it resizes to {}", ToString(sizes));
    const int corner = options.align_corners() && size > 1 ? 1 : 0;
    const float scale =
        static_cast<float>(x.dim(axis) - corner) / static_cast<float>(size - corner);
    x = ResizeAxis(x, axis, size, interpolation, [&](int64_t position) {
      return (static_cast<float>(position) + center) * scale - shift;
    });
  }
  return x;
}

using enum fb::Builtin;

constexpr OperatorRule kMovementRules[] = {
    {BATCH_TO_SPACE_ND, BatchToSpace},
    {DEPTH_TO_SPACE, ChannelsToPixels},
    {MIRROR_PAD, MirrorPad},
    {PAD, PadWithConstant},
    {PADV2, PadWithConstant},
    {RESIZE_BILINEAR, Resize<ResizeFilter::kLinear, fb::ResizeBilinearOptions>},
    {RESIZE_NEAREST_NEIGHBOR, Resize<ResizeFilter::kNearest, fb::ResizeNearestNeighborOptions>},
    {REVERSE_SEQUENCE, ReverseSequence},
    {REVERSE_V2, ReverseAxes},
    {SPACE_TO_BATCH_ND, SpaceToBatch},
    {SPACE_TO_DEPTH, PixelsToChannels},
    {TILE, Repeat},
    {TRANSPOSE, PermuteAxes},
};

}  // namespace

OperatorRules MovementRules() { return kMovementRules; }

}  // namespace snugfit::tflite
