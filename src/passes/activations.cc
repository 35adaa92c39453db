#include "passes/activations.h"

#include <array>
#include <cmath>
#include <numbers>

#include "passes/pattern.h"

namespace snugfit {
namespace {

// Files hold these constants as float32, or typed to six or seven digits.
bool Near(double found, double exact) { return std::abs(found - exact) <= 4e-6 * std::abs(exact); }

// The sum of terms[i] * variable^i. A number has no variable.
struct Cubic {
  std::optional<Value> variable;
  std::array<double, 4> terms = {};

  bool IsAffine() const { return variable && terms[1] != 0 && terms[2] == 0 && terms[3] == 0; }
};

std::optional<Cubic> Combine(BinaryKind kind, const Cubic& a, Cubic b) {
  if (a.variable && b.variable && a.variable != b.variable) return std::nullopt;
  Cubic result{a.variable ? a.variable : b.variable};
  if (kind == BinaryKind::kAdd) {
    for (int i = 0; i < 4; ++i) result.terms[i] = a.terms[i] + b.terms[i];
    return result;
  }
  if (kind == BinaryKind::kDiv && !b.variable) {
    b.terms[0] = 1 / b.terms[0];
  } else if (kind != BinaryKind::kMul) {
    return std::nullopt;
  }
  for (int i = 0; i < 4; ++i) {
    for (int j = 0; j < 4; ++j) {
      const double term = a.terms[i] * b.terms[j];
      if (term == 0) continue;
      if (i + j > 3) return std::nullopt;
      result.terms[i + j] += term;
    }
  }
  return result;
}

// `value` as a polynomial, in `variable` if one is given and else in whatever it comes from.
Cubic Expand(Value value, const Facts& facts, std::optional<Value> variable, int depth = 5) {
  if (const auto number = facts.Number(value)) return {std::nullopt, {*number}};
  const auto* binary = value.ProducedBy<op::Binary>();
  if (binary != nullptr && value != variable && depth > 0) {
    const auto combined =
        Combine(binary->kind, Expand(value.operand(0), facts, variable, depth - 1),
                Expand(value.operand(1), facts, variable, depth - 1));
    if (combined) return *combined;
  }
  return {value, {0, 1}};
}

// An activation is x times a gate that rises from 0 to 1. This is `height` times such a gate.
struct Gate {
  UnaryKind activation;
  double height;
};

// The gate of `x` that offset + scale * `curve` is, if any.
std::optional<Gate> MatchGate(Value curve, double scale, double offset, Value x,
                              const Facts& facts) {
  const auto argument_is = [&](const std::array<double, 4>& terms) {
    const Cubic argument = Expand(curve.operand(0), facts, x);
    return argument.variable == x && std::ranges::equal(argument.terms, terms, Near);
  };
  if (offset == 0) {
    if (MatchUnary(UnaryKind::kSigmoid, curve) && argument_is({0, 1})) {
      return Gate{UnaryKind::kSilu, scale};
    }
    const auto* clamp = curve.ProducedBy<op::Clamp>();
    if (clamp != nullptr && clamp->low == 0 && std::isfinite(clamp->high) &&
        argument_is({clamp->high / 2.0, clamp->high / 6.0})) {
      return Gate{UnaryKind::kHardSwish, scale * clamp->high};
    }
  } else if (Near(offset, scale)) {
    if (MatchUnary(UnaryKind::kErf, curve) && argument_is({0, std::numbers::sqrt2 / 2})) {
      return Gate{UnaryKind::kGelu, 2 * scale};
    }
    constexpr double kSlope = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
    if (MatchUnary(UnaryKind::kTanh, curve) && argument_is({0, kSlope, 0, kSlope * 0.044715})) {
      return Gate{UnaryKind::kGeluTanh, 2 * scale};
    }
  }
  return std::nullopt;
}

// The activation that factor * a * b is, if any.
std::optional<Value> MatchProduct(const std::optional<Operands>& product, double factor,
                                  const Facts& facts) {
  return EitherWay(product, [&](Value linear, Value gated) -> std::optional<Value> {
    const Cubic outer = Expand(gated, facts, std::nullopt);
    if (!outer.variable || !outer.IsAffine()) return std::nullopt;
    for (const Scaled& x : {Scaled{linear}, StripFactors(linear, facts)}) {
      const auto gate = MatchGate(*outer.variable, outer.terms[1], outer.terms[0], x.value, facts);
      if (gate && Near(factor * x.factor * gate->height, 1))
        return Unary(gate->activation, x.value);
    }
    return std::nullopt;
  });
}

std::optional<Value> MatchActivation(const Site& site) {
  const auto product = MatchBinary(BinaryKind::kMul, site);
  if (const auto activation = MatchProduct(product, 1, site.facts)) return activation;
  // The last constant may come after the product.
  const auto scaled = [&](Value inner, Value number) -> std::optional<Value> {
    const std::optional<double> found = site.facts.Number(number);
    if (!found) return std::nullopt;
    return MatchProduct(MatchBinary(BinaryKind::kMul, inner), product ? *found : 1 / *found,
                        site.facts);
  };
  const auto quotient = MatchBinary(BinaryKind::kDiv, site);
  return quotient ? scaled(quotient->a, quotient->b) : EitherWay(product, scaled);
}

}  // namespace

void RecognizeActivations(Graph& graph) { RewritePattern(graph, MatchActivation); }

}  // namespace snugfit
