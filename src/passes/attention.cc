#include "passes/attention.h"

#include <cmath>
#include <map>
#include <tuple>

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

// Exporters that multiply with three axes split batch and heads in between, to add the mask.
Value WithoutRegrouping(Value matrices) {
  const Value before = WithoutReshape(matrices);
  const bool regroups = std::min(before.rank(), matrices.rank()) >= 2 &&
                        before.dim(-1) == matrices.dim(-1) && before.dim(-2) == matrices.dim(-2);
  return regroups ? before : matrices;
}

std::optional<Scores> MatchScaledProduct(Value value, const Facts& facts) {
  const Scaled scaled = StripFactors(WithoutRegrouping(value), facts);
  const Value product = WithoutRegrouping(scaled.value);
  if (product.ProducedBy<op::MatMul>() == nullptr) return std::nullopt;
  return Scores{product, scaled.factor};
}

std::optional<Scores> MatchScores(Value value, const Facts& facts) {
  if (value.rank() < 2) return std::nullopt;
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
  const bool guards =
      test && test->a == weights && test->b == weights && facts.Number(value.operand(1)) == 0;
  return guards ? std::optional(weights) : std::nullopt;
}

// With fewer than four axes there is one head.
Shape WithHeadAxis(Shape shape) {
  if (shape.size() < 4) shape.insert(shape.end() - 2, 1);
  return shape;
}

Shape WithLeadingAxesOf(const Shape& other, Value matrices) {
  Shape shape = other;
  shape.end()[-2] = matrices.dim(-2);
  shape.back() = matrices.dim(-1);
  return shape;
}

// An operand of a product of shape `product`, in the layout that attention takes.
Value ByPosition(Value matrices, bool transposed, const Shape& product, const Shape& scores) {
  if (transposed) matrices = MoveAxis(matrices, -1, -2);
  matrices = Broadcast(matrices, WithLeadingAxesOf(product, matrices));
  return SwapHeadsAndPositions(
      Reshape(matrices, WithHeadAxis(WithLeadingAxesOf(scores, matrices))));
}

// Exporters turn one boolean mask into numbers anew in each layer, and each copy would be kept.
class Masks {
 public:
  Value For(Value mask, int64_t keys, const Facts& facts) {
    if (mask.ProducedBy<op::Select>() != nullptr) {
      const std::optional<double> yes = facts.Number(mask.operand(1));
      const std::optional<double> no = facts.Number(mask.operand(2));
      if (yes && no && !std::isnan(*yes) && !std::isnan(*no)) {
        mask = first_.emplace(std::tuple(mask.operand(0).id(), *yes, *no), mask).first->second;
      }
    }
    Shape shape = mask.shape();
    shape.back() = keys;
    return Reshape(Broadcast(mask, shape), WithHeadAxis(shape));
  }

 private:
  std::map<std::tuple<TensorId, double, double>, Value> first_;
};

std::optional<Value> MatchAttention(const Site& site, Masks& masks) {
  const auto* second = site.op.As<op::MatMul>();
  if (second == nullptr || second->transpose_a) return std::nullopt;
  const Facts& facts = site.facts;
  const Value factor = WithoutRegrouping(site.inputs[0]);
  const std::optional<Value> guarded = MatchNanGuard(factor, facts);
  const Value weights = guarded.value_or(factor);
  const auto* softmax = weights.ProducedBy<op::Softmax>();
  if (softmax == nullptr || softmax->log || !facts.HasOneUse(factor) ||
      !facts.HasOneUse(site.inputs[0])) {
    return std::nullopt;
  }
  const Value logits = WithoutRegrouping(weights.operand(0));
  const std::optional<Scores> scores = MatchScores(logits, facts);
  const Value values = site.inputs[1];
  const Shape result = second->Infer({site.inputs[0].type(), values.type()})[0].shape;
  if (!scores || WithLeadingAxesOf(result, weights) != site.inputs[0].shape()) return std::nullopt;
  // Constant operands make dense layers.
  if (facts.IsConstant(values) || facts.IsConstant(scores->product.operand(1))) return std::nullopt;

  const op::MatMul first = *scores->product.ProducedBy<op::MatMul>();
  const Scaled queries = StripFactors(scores->product.operand(0), facts);
  const Scaled keys = StripFactors(scores->product.operand(1), facts);
  const Shape product = scores->product.shape();
  Values inputs = {ByPosition(queries.value, first.transpose_a, product, logits.shape()),
                   ByPosition(keys.value, !first.transpose_b, product, logits.shape()),
                   ByPosition(values, second->transpose_b, result, logits.shape())};
  if (scores->mask) inputs.push_back(masks.For(*scores->mask, logits.dim(-1), facts));
  const op::Attention attention{static_cast<float>(scores->scale * queries.factor * keys.factor),
                                guarded.has_value()};
  return Reshape(SwapHeadsAndPositions(values.graph().ApplyOne(attention, inputs)), result);
}

}  // namespace

void RecognizeAttention(Graph& graph) {
  Masks masks;
  RewritePattern(graph, [&](const Site& site) { return MatchAttention(site, masks); });
}

}  // namespace snugfit
