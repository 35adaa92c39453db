#include "passes/powers.h"

#include "passes/pattern.h"

namespace snugfit {

void ExpandPowers(Graph& graph) {
  RewritePattern(graph, [](const Site& site) -> std::optional<Value> {
    const auto power = MatchBinary(BinaryKind::kPow, site);
    if (!power) return std::nullopt;
    const Value x = power->a;
    const std::optional<double> exponent = site.facts.Number(power->b);
    if (exponent == 1) return x;
    if (exponent == 2) return x * x;
    if (exponent == 3) return x * x * x;
    if (exponent == 0.5) return Unary(UnaryKind::kSqrt, x);
    if (exponent == -0.5) return Unary(UnaryKind::kRsqrt, x);
    return std::nullopt;
  });
}

}  // namespace snugfit
