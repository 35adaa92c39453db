#include <bit>

#include "base/arithmetic.h"
#include "formats/layers/arrange.h"
#include "formats/tflite/operators.h"
#include "graph/ops/checks.h"
#include "graph/ops/movement.h"

namespace snugfit::tflite {
namespace {

Value Concatenation(const Operation& op) {
  const auto& options = op.Options<fb::ConcatenationOptions>();
  return Activate(Concat(op.Inputs(), options.axis()), options.activation());
}

Value Pack(const Operation& op) { return Stack(op.Inputs(), op.Options<fb::PackOptions>().axis()); }

Values Unpack(const Operation& op) {
  const Value x = op.Input(0);
  const int axis = op.Options<fb::UnpackOptions>().axis();
  if (x.dim(axis) != op.output_count()) {
    Reject("it has {} outputs for axis {} of {}", op.output_count(), axis, ToString(x.shape()));
  }
  Values parts;
  for (int index = 0; index < op.output_count(); ++index) parts.push_back(Take(x, axis, index));
  return parts;
}

Values SplitEvenly(const Operation& op) {
  const Value x = op.Input(1);
  const int axis = NormalizeAxis(op.Integer(0), x.rank());
  return Split(x, axis, Shape(op.output_count(), x.dim(axis) / std::max(op.output_count(), 1)));
}

// One size may be -1, for the rest.
Values SplitBySizes(const Operation& op) {
  const Value x = op.Input(0);
  const int axis = NormalizeAxis(op.Integer(2), x.rank());
  Shape sizes = op.Integers(1);
  if (const auto open = std::ranges::find(sizes, -1); open != sizes.end()) {
    int64_t taken = 1;
    for (const int64_t size : sizes) taken += size;
    *open = x.dim(axis) - taken;
  }
  return Split(x, axis, sizes);
}

// A size of -1 reaches to the end.
Value SliceBySizes(const Operation& op) {
  const Value x = op.Input(0);
  const Shape begins = op.Integers(1, x.rank());
  const Shape sizes = op.Integers(2, x.rank());
  Region region;
  for (int axis = 0; axis < x.rank(); ++axis) {
    region.push_back({begins[axis], sizes[axis] == -1 ? x.dim(axis) - begins[axis] : sizes[axis]});
  }
  return Slice(x, region);
}

// Python's x[begin:end:step] on an axis of `size`.
Range PythonRange(int64_t size, std::optional<int64_t> begin, std::optional<int64_t> end,
                  int64_t step) {
  if (step == 0) Reject("it has a stride of 0");
  const int64_t low = step > 0 ? 0 : -1;
  const int64_t high = size + low;
  const auto resolve = [&](std::optional<int64_t> position, int64_t otherwise) {
    return position ? std::clamp(*position < 0 ? *position + size : *position, low, high)
                    : otherwise;
  };
  const int64_t first = resolve(begin, step > 0 ? low : high);
  const int64_t distance = resolve(end, step > 0 ? high : low) - first;
  const int64_t count =
      CeilDiv(std::max<int64_t>(step > 0 ? distance : -distance, 0), std::abs(step));
  return count == 0 ? Range{} : Range{first, count, step};
}

// Each entry of the operands is an ellipsis, a new axis, an index or a range, as the masks say.
Value StridedSlice(const Operation& op) {
  const auto& options = op.Options<fb::StridedSliceOptions>();
  const Value x = op.Input(0);
  const Shape begins = op.Integers(1);
  const int entries = static_cast<int>(begins.size());
  const Shape ends = op.Integers(2, entries);
  const Shape steps = op.Integers(3, entries);
  if (entries > 31) Reject("it has {} entries; the limit is 31", entries);
  const uint32_t used = (1U << entries) - 1;
  const uint32_t ellipses = options.ellipsis_mask() & used;
  if (std::popcount(ellipses) > 1) Reject("it has more than one ellipsis");
  const int addressed = entries - std::popcount((options.new_axis_mask() & used) | ellipses);
  if (addressed > x.rank()) Reject("it slices {} axes of {}", addressed, ToString(x.shape()));

  Region region = WholeRegion(x.shape());
  Shape shape;
  int axis = 0;
  for (int entry = 0; entry < entries; ++entry) {
    const auto marked = [&](int32_t mask) { return (mask >> entry & 1) != 0; };
    const auto unless = [&](int32_t mask, int64_t position) {
      return marked(mask) ? std::nullopt : std::optional(position);
    };
    if (marked(options.ellipsis_mask())) {
      for (int left = x.rank() - addressed; left > 0; --left) shape.push_back(x.dim(axis++));
    } else if (marked(options.new_axis_mask())) {
      shape.push_back(1);
    } else if (marked(options.shrink_axis_mask())) {
      const int64_t index = marked(options.begin_mask()) ? 0 : begins[entry];
      region[axis] = {index < 0 ? index + x.dim(axis) : index, 1};
      ++axis;
    } else {
      const int64_t end = ends[entry] + (options.end_is_offset() ? begins[entry] : 0);
      region[axis] = PythonRange(x.dim(axis), unless(options.begin_mask(), begins[entry]),
                                 unless(options.end_mask(), end), steps[entry]);
      shape.push_back(region[axis++].count);
    }
  }
  while (axis < x.rank()) shape.push_back(x.dim(axis++));
  return Reshape(Slice(x, region), shape);
}

using enum fb::Builtin;

constexpr OperatorRule kSlicingRules[] = {
    {CONCATENATION, Concatenation},
    {PACK, Pack},
    {SLICE, SliceBySizes},
    {SPLIT, SplitEvenly},
    {SPLIT_V, SplitBySizes},
    {STRIDED_SLICE, StridedSlice},
    {UNPACK, Unpack},
};

}  // namespace

OperatorRules SlicingRules() { return kSlicingRules; }

}  // namespace snugfit::tflite
