#include "passes/spelt_out.h"

#include <numbers>

#include "graph/ops/conv.h"
#include "graph/ops/movement.h"
#include "graph/ops/reduce.h"
#include "passes/simplify.h"
#include "support/oracle.h"

namespace snugfit {

std::string Simplified(const Recipe& recipe) {
  const Oracle oracle(recipe);
  Graph graph = oracle.graph();
  Simplify(graph);
  EXPECT_TRUE(oracle.Accepts(graph));
  return Operators(graph);
}

Value ChannelsFirstConv(TestGraph& g, Value x, int64_t outputs, const Window& window) {
  const Value weights = g.Weights({outputs, x.dim(1), window[0].size, window[1].size}, {-0.5, 0.5});
  return MoveAxis(Conv(MoveAxis(x, 1, -1), MoveAxis(weights, 1, -1), std::nullopt, window), -1, 1);
}

Value Power(Value x, double exponent) { return Binary(BinaryKind::kPow, x, Scalar(x, exponent)); }

Value MeanOver(Value x, int64_t axis) { return Reduce(ReduceKind::kMean, x, {axis}, true); }

Value SpeltOutLayerNorm(TestGraph& g, Value x, int64_t axis) {
  Shape channels(x.rank(), 1);
  channels[axis] = x.dim(static_cast<int>(axis));
  const Value centred = x - MeanOver(x, axis);
  const Value scaled = centred / Unary(UnaryKind::kSqrt, MeanOver(Power(centred, 2), axis) + 0.1) *
                       g.Weights(channels);
  return scaled + g.Weights(channels);
}

Value SpeltOutGelu(Value x) {
  return x * (Unary(UnaryKind::kErf, x / Scalar(x, std::numbers::sqrt2)) + 1) * 0.5;
}

}  // namespace snugfit
