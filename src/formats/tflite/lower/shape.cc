#include "base/fail.h"
#include "formats/tflite/operators.h"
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

Value Concatenation(const Operation& op) {
  const auto& options = op.Options<fb::ConcatenationOptions>();
  return Activate(Concat(op.Inputs(), options.axis()), options.activation());
}

Value PadConstant(const Operation& op) {
  const Shape amounts = op.Integers(1);
  Shape before;
  Shape after;
  for (size_t i = 0; i < amounts.size(); ++i) (i % 2 == 0 ? before : after).push_back(amounts[i]);
  return Pad(op.Input(0), before, after);
}

using enum fb::Builtin;

constexpr OperatorRule kRules[] = {
    {CONCATENATION, Concatenation},
    {PAD, PadConstant},
    {RESHAPE, ReshapeTo},
};

}  // namespace

OperatorRules ShapeRules() { return kRules; }

}  // namespace snugfit::tflite
