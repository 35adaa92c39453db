#include "passes/norms.h"

#include "graph/ops/normalize.h"
#include "graph/ops/reduce.h"
#include "passes/pattern.h"

namespace snugfit {
namespace {

// The mean of `x` over its axes from `first_axis` on.
struct Mean {
  Value x;
  int first_axis;

  bool operator==(const Mean&) const = default;
};

std::optional<Mean> MatchMean(Value value) {
  const auto* reduce = value.ProducedBy<op::Reduce>();
  if (reduce == nullptr || reduce->kind != ReduceKind::kMean || reduce->last != value.rank()) {
    return std::nullopt;
  }
  return Mean{value.operand(0), reduce->first};
}

// The mean that `value` is x less.
std::optional<Mean> MatchCentred(Value value) {
  const auto difference = MatchBinary(BinaryKind::kSub, value);
  const auto mean = difference ? MatchMean(difference->b) : std::nullopt;
  return difference && mean && mean->x == difference->a ? mean : std::nullopt;
}

// What a normalisation divides by: the root of epsilon plus the mean square of `squared`.
struct Spread {
  Value squared;
  int first_axis;
  float epsilon;

  // The mean that was taken away before squaring, if one was.
  std::optional<Mean> Centre() const {
    const std::optional<Mean> mean = MatchCentred(squared);
    return mean && mean->first_axis == first_axis ? mean : std::nullopt;
  }
};

std::optional<Spread> MatchRootOf(UnaryKind root, Value value, const Facts& facts) {
  const std::optional<Value> sum = MatchUnary(root, value);
  if (!sum) return std::nullopt;
  return EitherWay(MatchBinary(BinaryKind::kAdd, *sum),
                   [&](Value variance, Value number) -> std::optional<Spread> {
                     const std::optional<double> epsilon = facts.Number(number);
                     const std::optional<Mean> mean = MatchMean(variance);
                     if (!epsilon || !mean) return std::nullopt;
                     const auto square = MatchBinary(BinaryKind::kMul, mean->x);
                     if (!square || square->a != square->b) return std::nullopt;
                     return Spread{square->a, mean->first_axis, static_cast<float>(*epsilon)};
                   });
}

std::optional<Spread> MatchInverseSpread(Value value, const Facts& facts) {
  std::optional<Value> root = MatchUnary(UnaryKind::kReciprocal, value);
  const auto quotient = MatchBinary(BinaryKind::kDiv, value);
  if (quotient && facts.Number(quotient->a) == 1) root = quotient->b;
  return root ? MatchRootOf(UnaryKind::kSqrt, *root, facts)
              : MatchRootOf(UnaryKind::kRsqrt, value, facts);
}

std::optional<Value> Normalized(Value dividend, const std::optional<Spread>& spread) {
  if (!spread) return std::nullopt;
  const auto normalize = [&](NormKind kind, Value x) {
    return Normalize(kind, x, spread->epsilon, std::nullopt, std::nullopt, spread->first_axis);
  };
  const std::optional<Mean> centre = spread->Centre();
  if (centre && MatchCentred(dividend) == centre) return normalize(NormKind::kLayer, centre->x);
  if (dividend == spread->squared) return normalize(NormKind::kRms, dividend);
  return std::nullopt;
}

// (x - mean) / spread, or x / spread.
std::optional<Value> MatchQuotient(const Site& site) {
  if (const auto quotient = MatchBinary(BinaryKind::kDiv, site)) {
    return Normalized(quotient->a, MatchRootOf(UnaryKind::kSqrt, quotient->b, site.facts));
  }
  return EitherWay(MatchBinary(BinaryKind::kMul, site), [&](Value dividend, Value inverse) {
    return Normalized(dividend, MatchInverseSpread(inverse, site.facts));
  });
}

Value AsWeight(Value vector) {
  MarkWeight(vector, WeightKind::kNormalization);
  return HandOver(vector);
}

// The other operand of a product with `known`.
std::optional<Value> Cofactor(Value product, Value known) {
  return EitherWay(MatchBinary(BinaryKind::kMul, product),
                   [&](Value a, Value b) { return a == known ? std::optional(b) : std::nullopt; });
}

// Keras writes x * gain + (shift - mean * gain), where gain = scale / spread.
std::optional<Value> MatchGainAndOffset(Value scaled, Value offset, const Facts& facts) {
  const auto product = MatchBinary(BinaryKind::kMul, scaled);
  const auto difference = MatchBinary(BinaryKind::kSub, offset);
  // With one axis, no reshape would be left to tell which nodes read the scale and the shift.
  if (!difference || scaled.rank() < 2) return std::nullopt;
  return EitherWay(product, [&](Value x, Value gain) {
    return EitherWay(MatchBinary(BinaryKind::kMul, gain),
                     [&](Value inverse, Value scale) -> std::optional<Value> {
                       const std::optional<Spread> spread = MatchInverseSpread(inverse, facts);
                       const std::optional<Value> mean = Cofactor(difference->b, gain);
                       if (!spread || !mean || MatchMean(*mean) != Mean{x, spread->first_axis} ||
                           spread->Centre() != MatchMean(*mean) ||
                           !IsChannelVector(scale, x, facts) ||
                           !IsChannelVector(difference->a, x, facts)) {
                         return std::nullopt;
                       }
                       KeepReader(scale, ProducerOf(gain).origin);
                       KeepReader(difference->a, ProducerOf(offset).origin);
                       return Normalize(NormKind::kLayer, x, spread->epsilon, AsWeight(scale),
                                        AsWeight(difference->a), spread->first_axis);
                     });
  });
}

// A product with a vector becomes the scale of a normalisation, and then a sum its shift.
std::optional<Value> MatchWeight(const Site& site, BinaryKind kind, size_t inputs_so_far) {
  return EitherWay(MatchBinary(kind, site), [&](Value y, Value vector) -> std::optional<Value> {
    const auto* normalize = y.ProducedBy<op::Normalize>();
    if (normalize == nullptr || ProducerOf(y).inputs.size() != inputs_so_far ||
        !site.facts.HasOneUse(y) || !IsChannelVector(vector, y, site.facts)) {
      return std::nullopt;
    }
    Values inputs = y.graph().values(ProducerOf(y).inputs);
    if (inputs.size() > 1) KeepReader(inputs[1], ProducerOf(y).origin);
    inputs.push_back(AsWeight(vector));
    return y.graph().ApplyOne(*normalize, inputs);
  });
}

std::optional<Value> MatchNorm(const Site& site) {
  if (const auto y = MatchQuotient(site)) return y;
  if (const auto y = MatchWeight(site, BinaryKind::kMul, 1)) return y;
  if (const auto y = MatchWeight(site, BinaryKind::kAdd, 2)) return y;
  return EitherWay(MatchBinary(BinaryKind::kAdd, site), [&](Value scaled, Value offset) {
    return MatchGainAndOffset(scaled, offset, site.facts);
  });
}

}  // namespace

void RecognizeNorms(Graph& graph) { RewritePattern(graph, MatchNorm); }

}  // namespace snugfit
