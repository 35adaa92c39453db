#include "graph/ops/normalize.h"

#include "graph/ops/checks.h"
#include "graph/ops/elementwise.h"
#include "graph/ops/movement.h"

namespace snugfit {

Types op::Normalize::Infer(const Types& inputs) const {
  RequireInputs(inputs, 1, 3);
  RequireFloat(inputs);
  RequireRankAtLeast(inputs[0], 1);
  for (size_t i = 1; i < inputs.size(); ++i) {
    RequireType(inputs[i], {DType::kFloat32, {inputs[0].shape.back()}}, "a scale or shift");
  }
  return {inputs[0]};
}

Types op::NormalizeGrad::Infer(const Types& inputs) const {
  if (with_weights) return {inputs[0], inputs[2], inputs[2]};
  return {inputs[0]};
}

Value Normalize(NormKind kind, Value x, float epsilon, std::optional<Value> scale,
                std::optional<Value> shift, int64_t first_axis) {
  const Shape shape = x.shape();
  const int first = NormalizeAxis(first_axis, x.rank());
  Shape rows(shape.begin(), shape.begin() + first);
  rows.push_back(ElementCount(std::span(shape).subspan(first)));
  Shape one_row = shape;
  std::fill_n(one_row.begin(), first, 1);

  // The node takes in what has an element for each column; the rest follows it.
  Values inputs = {Reshape(x, rows)};
  for (std::optional<Value>* operand : {&scale, &shift}) {
    if (!*operand || WithRank(**operand, x.rank()).shape() != one_row) break;
    inputs.push_back(Reshape(**operand, {rows.back()}));
    operand->reset();
  }
  Value y = Reshape(x.graph().ApplyOne(op::Normalize{kind, epsilon}, inputs), shape);
  if (scale) y = y * *scale;
  return shift ? y + *shift : y;
}

}  // namespace snugfit
