#include "graph/ops/attention.h"

#include "base/fail.h"
#include "graph/ops/checks.h"
#include "graph/ops/movement.h"

namespace snugfit {

Types op::Attention::Infer(const Types& inputs) const {
  RequireInputs(inputs, 3, 4);
  RequireFloat(inputs);
  RequireOneRank(inputs);
  RequireRankAtLeast(inputs[0], 3);
  const int positions = inputs[0].rank() - 3;
  const int64_t keys = inputs[1].shape[positions];

  TensorType type = inputs[0];
  type.shape[positions] = keys;
  RequireType(inputs[1], type, "the tensor of keys");
  type.shape.back() = inputs[2].shape.back();
  RequireType(inputs[2], type, "the tensor of values");
  type.shape[positions] = inputs[0].shape[positions];

  if (inputs.size() == 4) {
    Shape scores = type.shape;
    std::swap(scores[positions], scores[positions + 1]);
    scores.back() = keys;
    const Shape& mask = inputs[3].shape;
    if (mask.back() != keys || BroadcastShapes(mask, scores) != scores) {
      Reject("a mask of {} does not fit scores of {}", ToString(mask), ToString(scores));
    }
  }
  return {type};
}

Value SwapHeadsAndPositions(Value x) { return MoveAxis(x, -3, -2); }

}  // namespace snugfit
