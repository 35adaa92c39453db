#include "passes/norms.h"

#include "graph/ops/movement.h"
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

std::optional<Spread> MatchVarianceAndEpsilon(Value variance, Value number, const Facts& facts) {
  const std::optional<double> epsilon = facts.Number(number);
  const std::optional<Mean> mean = MatchMean(WithoutReshape(variance));
  if (!epsilon || !mean) return std::nullopt;
  const auto square = MatchBinary(BinaryKind::kMul, mean->x);
  if (!square || square->a != square->b) return std::nullopt;
  return Spread{square->a, mean->first_axis, static_cast<float>(*epsilon)};
}

// Converters may flatten the statistics of the rows on the way. `shape` is what they end up with,
// and must line them up with the rows again.
std::optional<Spread> MatchRootOf(UnaryKind root, Value value, const Shape& shape,
                                  const Facts& facts) {
  const std::optional<Value> sum = MatchUnary(root, WithoutReshape(value));
  if (!sum) return std::nullopt;
  const auto spread = EitherWay(MatchBinary(BinaryKind::kAdd, *sum), [&](Value a, Value b) {
    return MatchVarianceAndEpsilon(a, b, facts);
  });
  if (!spread) return std::nullopt;
  Shape rows = spread->squared.shape();
  std::fill(rows.begin() + spread->first_axis, rows.end(), 1);
  return shape == rows ? spread : std::nullopt;
}

std::optional<Spread> MatchInverseSpread(Value value, const Facts& facts) {
  std::optional<Value> root = MatchUnary(UnaryKind::kReciprocal, value);
  const auto quotient = MatchBinary(BinaryKind::kDiv, value);
  if (quotient && facts.Number(quotient->a) == 1) root = quotient->b;
  return MatchRootOf(root ? UnaryKind::kSqrt : UnaryKind::kRsqrt, root.value_or(value),
                     value.shape(), facts);
}

// 1 / spread, or scale / spread.
struct Gain {
  Spread spread;
  std::optional<Value> scale;
  NodeOrigin scale_reader;
};

std::optional<Gain> MatchGain(Value value, const Facts& facts) {
  if (const auto spread = MatchInverseSpread(value, facts)) return Gain{*spread};
  return EitherWay(MatchBinary(BinaryKind::kMul, value), [&](Value inverse, Value scale) {
    const std::optional<Spread> spread = MatchInverseSpread(inverse, facts);
    const bool fits = spread && IsChannelVector(scale, spread->squared, facts);
    return fits ? std::optional(Gain{*spread, scale, ProducerOf(value).origin}) : std::nullopt;
  });
}

Value AsWeight(Value vector) {
  MarkWeight(vector, WeightKind::kNormalization);
  return Reshape(vector, {-1});
}

Value Normalized(NormKind kind, Value x, Gain gain, std::optional<Value> shift = std::nullopt) {
  if (gain.scale) {
    KeepReader(*gain.scale, gain.scale_reader);
    gain.scale = AsWeight(*gain.scale);
  }
  if (shift) shift = AsWeight(*shift);
  return Normalize(kind, x, gain.spread.epsilon, gain.scale, shift, gain.spread.first_axis);
}

// (x - mean) * gain, or x * gain.
std::optional<Value> MatchScaled(Value scaled, const std::optional<Gain>& gain) {
  if (!gain) return std::nullopt;
  const std::optional<Mean> centre = gain->spread.Centre();
  if (centre && MatchCentred(scaled) == centre)
    return Normalized(NormKind::kLayer, centre->x, *gain);
  if (scaled == gain->spread.squared) return Normalized(NormKind::kRms, scaled, *gain);
  return std::nullopt;
}

std::optional<Value> MatchQuotient(const Site& site) {
  if (const auto quotient = MatchBinary(BinaryKind::kDiv, site)) {
    const auto spread = MatchRootOf(UnaryKind::kSqrt, quotient->b, quotient->b.shape(), site.facts);
    return spread ? MatchScaled(quotient->a, Gain{*spread}) : std::nullopt;
  }
  return EitherWay(MatchBinary(BinaryKind::kMul, site), [&](Value scaled, Value gain) {
    return MatchScaled(scaled, MatchGain(gain, site.facts));
  });
}

// The shift, if `offset` is shift - mean * gain.
std::optional<Value> MatchOffset(Value offset, const Mean& mean, Value gain) {
  const auto difference = MatchBinary(BinaryKind::kSub, WithoutReshape(offset));
  if (!difference) return std::nullopt;
  const bool flattened = offset != WithoutReshape(offset);
  if (flattened && offset.shape() != gain.shape()) return std::nullopt;
  return EitherWay(MatchBinary(BinaryKind::kMul, difference->b), [&](Value a, Value b) {
    const bool matches = flattened
                             ? a.shape() == b.shape() && MatchMean(WithoutReshape(a)) == mean &&
                                   WithoutReshape(b) == WithoutReshape(gain)
                             : MatchMean(a) == mean && b == gain;
    return matches ? std::optional(difference->a) : std::nullopt;
  });
}

// TensorFlow writes x * gain + (shift - mean * gain).
std::optional<Value> MatchGainAndOffset(Value scaled, Value offset, const Facts& facts) {
  return EitherWay(MatchBinary(BinaryKind::kMul, scaled),
                   [&](Value x, Value factor) -> std::optional<Value> {
                     const std::optional<Gain> gain = MatchGain(factor, facts);
                     const std::optional<Mean> mean = gain ? gain->spread.Centre() : std::nullopt;
                     if (!gain || !mean || mean->x != x) return std::nullopt;
                     const std::optional<Value> shift = MatchOffset(offset, *mean, factor);
                     if (!shift) return std::nullopt;
                     if (facts.Number(*shift) == 0) return Normalized(NormKind::kLayer, x, *gain);
                     if (!gain->scale || !IsChannelVector(*shift, x, facts)) return std::nullopt;
                     KeepReader(*shift, ProducerOf(WithoutReshape(offset)).origin);
                     return Normalized(NormKind::kLayer, x, *gain, shift);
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
