#include "passes/attention.h"

#include "graph/ops/attention.h"
#include "graph/ops/matmul.h"
#include "graph/ops/movement.h"
#include "graph/ops/softmax.h"
#include "passes/pattern.h"

namespace snugfit {
namespace {

// What goes into the softmax.
struct Scores {
  Value product;
  double scale;
  std::optional<Value> mask;
};

std::optional<Scores> MatchScaledProduct(Value value, const Facts& facts) {
  const Scaled scaled = StripFactors(value, facts);
  if (scaled.value.ProducedBy<op::MatMul>() == nullptr) return std::nullopt;
  return Scores{scaled.value, scaled.factor};
}

std::optional<Scores> MatchScores(Value value, const Facts& facts) {
  if (const auto plain = MatchScaledProduct(value, facts)) return plain;
  return EitherWay(MatchBinary(BinaryKind::kAdd, value), [&](Value product, Value mask) {
    std::optional<Scores> scores = MatchScaledProduct(product, facts);
    if (scores) scores->mask = mask;
    return product.shape() == value.shape() ? scores : std::nullopt;
  });
}

// PyTorch exports select(weights != weights, 0, weights). Gives the weights.
std::optional<Value> MatchNanGuard(Value value, const Facts& facts) {
  if (value.ProducedBy<op::Select>() == nullptr) return std::nullopt;
  const Value weights = value.operand(2);
  const auto test = MatchBinary(BinaryKind::kNotEqual, value.operand(0));
  const bool guards = test && test->a == weights && test->b == weights && facts.Number(value.operand(1)) == 0;
  return guards ? std::optional(weights) : std::nullopt;
}

// `matrices`, transposed if asked for, with the leading axes of `scores` and in the layout that
// attention takes. With fewer than four axes there is one head.
Value ByPosition(Value matrices, bool transposed, const Shape& scores) {
  if (transposed) matrices = MoveAxis(matrices, -1, -2);
  Shape shape = matrices.shape();
  std::copy(scores.begin(), scores.end() - 2, shape.begin());
  matrices = Broadcast(matrices, shape);
  if (shape.size() < 4) shape.insert(shape.end() - 2, 1);
  return SwapHeadsAndPositions(Reshape(matrices, shape));
}

Value MaskFor(Value mask, const Shape& scores) {
  Shape shape = mask.shape();
  shape.back() = scores.back();
  mask = Broadcast(mask, shape);
  if (shape.size() < 4) shape.insert(shape.end() - 2, 1);
  return Reshape(mask, shape);
}

std::optional<Value> MatchAttention(const Site& site) {
  const auto* second = site.op.As<op::MatMul>();
  if (second == nullptr || second->transpose_a) return std::nullopt;
  const Facts& facts = site.facts;
  const std::optional<Value> guarded = MatchNanGuard(site.inputs[0], facts);
  const Value weights = guarded.value_or(site.inputs[0]);
  const auto* softmax = weights.ProducedBy<op::Softmax>();
  if (softmax == nullptr || softmax->log || !facts.HasOneUse(site.inputs[0])) return std::nullopt;
  const std::optional<Scores> scores = MatchScores(weights.operand(0), facts);
  const Value values = site.inputs[1];
  const Shape shape = weights.shape();
  const Shape result = second->Infer({weights.type(), values.type()})[0].shape;
  if (!scores || !std::equal(shape.begin(), shape.end() - 1, result.begin()) ||
      facts.IsConstant(values) || facts.IsConstant(scores->product.operand(1))) {
    return std::nullopt;  // constant operands make dense layers
  }

  const op::MatMul first = *scores->product.ProducedBy<op::MatMul>();
  const Scaled queries = StripFactors(scores->product.operand(0), facts);
  const Scaled keys = StripFactors(scores->product.operand(1), facts);
  Values inputs = {ByPosition(queries.value, first.transpose_a, shape),
                   ByPosition(keys.value, !first.transpose_b, shape),
                   ByPosition(values, second->transpose_b, shape)};
  if (scores->mask) inputs.push_back(MaskFor(*scores->mask, shape));
  const op::Attention attention{static_cast<float>(scores->scale * queries.factor * keys.factor),
                                guarded.has_value()};
  return Reshape(SwapHeadsAndPositions(values.graph().ApplyOne(attention, inputs)), result);
}

}  // namespace

void RecognizeAttention(Graph& graph) { RewritePattern(graph, MatchAttention); }

}  // namespace snugfit
