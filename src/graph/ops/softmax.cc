#include "graph/ops/softmax.h"

#include "graph/ops/checks.h"
#include "graph/ops/movement.h"

namespace snugfit {
namespace {

Value AlongAxis(const op::Softmax& softmax, Value x, int64_t axis) {
  return MoveAxis(x.graph().ApplyOne(softmax, {MoveAxis(x, axis, -1)}), -1, axis);
}

}  // namespace

Types op::Softmax::Infer(const Types& inputs) const {
  RequireInputs(inputs, 1, 1);
  RequireFloat(inputs);
  RequireRankAtLeast(inputs[0], 1);
  return inputs;
}

Types op::CrossEntropy::Infer(const Types& inputs) const {
  RequireInputs(inputs, 2, 2);
  Shape shape = Softmax{}.Infer({inputs[0]})[0].shape;
  shape.pop_back();
  RequireType(inputs[1], {DType::kInt32, shape}, "the label tensor");
  return {{DType::kFloat32, shape}};
}

Value Softmax(Value x, int64_t axis) { return AlongAxis({.log = false}, x, axis); }
Value LogSoftmax(Value x, int64_t axis) { return AlongAxis({.log = true}, x, axis); }

}  // namespace snugfit
