#include <cmath>

#include "base/fail.h"
#include "formats/layers/arrange.h"
#include "formats/tflite/operators.h"
#include "graph/ops/checks.h"
#include "graph/ops/elementwise.h"
#include "graph/ops/movement.h"

namespace snugfit::tflite {
namespace {

// The second input counts only if it is a vector of int32. Otherwise the options hold the target,
// where [0] stands for a scalar.
Value ReshapeTo(const Operation& op) {
  if (op.Has(1) && op.Input(1).rank() == 1 && op.Input(1).dtype() == DType::kInt32) {
    return Reshape(op.Input(0), op.Integers(1));
  }
  const Shape target = ToShape(op.Options<fb::ReshapeOptions>().new_shape());
  return Reshape(op.Input(0), target == Shape{0} ? Shape{} : target);
}

Value ExpandDims(const Operation& op) { return Unsqueeze(op.Input(0), {op.Integer(1)}); }

// No axes stand for all that have size 1.
Value SqueezeAxes(const Operation& op) {
  const Value x = op.Input(0);
  const Shape axes = ToShape(op.Options<fb::SqueezeOptions>().axes());
  if (!axes.empty()) return Squeeze(x, axes);
  Shape shape = x.shape();
  std::erase(shape, 1);
  return Reshape(x, shape);
}

Value IntegerOutput(const Operation& op, const Shape& shape, const Shape& numbers) {
  return op.graph().AddConstant(Array(shape, numbers).Cast(op.OutputDType()));
}

Value ShapeOf(const Operation& op) {
  const Shape shape = op.Input(0).shape();
  return IntegerOutput(op, {std::ssize(shape)}, shape);
}

Value RankOf(const Operation& op) { return IntegerOutput(op, {}, {op.Input(0).rank()}); }

Value BroadcastArgs(const Operation& op) {
  const Shape shape = BroadcastShapes(op.Integers(0), op.Integers(1));
  return IntegerOutput(op, {std::ssize(shape)}, shape);
}

Value BroadcastTo(const Operation& op) { return Broadcast(op.Input(0), op.Integers(1)); }

Value Fill(const Operation& op) { return Broadcast(op.ScalarInput(1), op.Integers(0)); }

Value ZerosLike(const Operation& op) { return Full(op.Input(0), op.Input(0).shape(), 0); }

// Floats divide in their own precision, which can decide whether there is one more element.
int64_t RangeLength(const Operation& op) {
  const Value span = op.ScalarInput(1) - op.ScalarInput(0);
  const double distance = op.importer().Evaluated(span).ToVector<double>()[0];
  const double step = op.Number(2);
  const double steps =
      span.dtype() == DType::kFloat32 ? static_cast<float>(distance / step) : distance / step;
  if (!(steps >= 0 && steps <= Graph::kMaxTensorElements)) {
    Reject("steps of {} do not lead over a distance of {}", step, distance);
  }
  return static_cast<int64_t>(std::ceil(steps));
}

Value RangeOf(const Operation& op) {
  const Value step = op.ScalarInput(2);
  const Value offsets = Cast(Iota(op.graph(), RangeLength(op)), step.dtype()) * step;
  return offsets + op.ScalarInput(0);
}

using enum fb::Builtin;

constexpr OperatorRule kShapeRules[] = {
    {BROADCAST_ARGS, BroadcastArgs, kNoGradient},
    {BROADCAST_TO, BroadcastTo},
    {EXPAND_DIMS, ExpandDims},
    {FILL, Fill},
    {RANGE, RangeOf, kNoGradient},
    {RANK, RankOf, kNoGradient},
    {RESHAPE, ReshapeTo},
    {SHAPE, ShapeOf, kNoGradient},
    {SQUEEZE, SqueezeAxes},
    {ZEROS_LIKE, ZerosLike, kNoGradient},
    {CUSTOM, BroadcastTo, kHasGradient, "BroadcastTo"},
};

}  // namespace

OperatorRules ShapeRules() { return kShapeRules; }

}  // namespace snugfit::tflite
