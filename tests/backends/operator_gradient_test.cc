// Gradients known in closed form, and those that finite differences cannot judge.

#include <gmock/gmock.h>

#include "graph/ops/conv.h"
#include "graph/ops/elementwise.h"
#include "graph/ops/indexing.h"
#include "graph/ops/movement.h"
#include "graph/ops/reduce.h"
#include "graph/rewrite.h"
#include "support/errors.h"
#include "support/test_graph.h"
#include "train/autodiff.h"

namespace snugfit {
namespace {

using testing::ElementsAre;

// Of `function` at `at`, when every output's incoming gradient is 6.
std::vector<double> GradientOf(const std::function<Value(Value)>& function,
                               const std::vector<float>& at) {
  TestGraph g;
  const Value x = g.Input(Array({std::ssize(at)}, at));
  const Value y = function(x);
  return g.Numbers(Differentiate(y, Full(y, y.shape(), 6), {x.id()}).at(x.id()));
}

TEST(OperatorGradient, CarriesTheIncomingGradient) {
  EXPECT_THAT(GradientOf([](Value x) { return Unary(UnaryKind::kSqrt, x); }, {9}), ElementsAre(1));
  EXPECT_THAT(GradientOf([](Value x) { return -x; }, {9}), ElementsAre(-6));
}

TEST(OperatorGradient, SumsEveryPathFromATensor) {
  EXPECT_THAT(GradientOf([](Value x) { return x + x; }, {1, 2}), ElementsAre(12, 12));
  const auto residual = [](Value x) {
    const Value image = Reshape(x, {1, 1, 2});
    const Value weights =
        x.graph().AddConstant(Array({2, 1, 1, 2}, std::vector<float>{1, 2, 3, 4}));
    return Conv(image, weights, std::nullopt, {}) + image;
  };
  EXPECT_THAT(GradientOf(residual, {1, 2}), ElementsAre(6 * (1 + 3 + 1), 6 * (2 + 4 + 1)));
}

TEST(OperatorGradient, EqualWinnersShareIt) {
  EXPECT_THAT(GradientOf([](Value x) { return ReduceAll(ReduceKind::kMax, x); }, {5, 1, 5, 5}),
              ElementsAre(2, 0, 2, 2));
  EXPECT_THAT(
      GradientOf([](Value x) { return Binary(BinaryKind::kMin, x, Scalar(x, 2)); }, {1, 2, 3}),
      ElementsAre(6, 3, 0));
}

TEST(OperatorGradient, OfAPowerOfZeroIsFinite) {
  EXPECT_THAT(GradientOf([](Value x) { return Binary(BinaryKind::kPow, x, Scalar(x, 0)); }, {0}),
              ElementsAre(0));
  EXPECT_THAT(GradientOf([](Value x) { return Binary(BinaryKind::kPow, Scalar(x, 0), x); }, {2}),
              ElementsAre(0));
}

struct Opaque {
  std::string Name() const { return "opaque"; }
  Types Infer(const Types& inputs) const { return inputs; }
};

TEST(OperatorGradient, AMissingRuleIsNamedUnlessItIsOffThePath) {
  TestGraph g;
  const Value x = g.Input({3});
  const Value weights = g.Weights({3});
  g.graph.current_origin = {4, "before"};
  const Value scaled = g.graph.ApplyOne(Opaque{}, {x}) * weights;
  EXPECT_THAT(MissingGradients(g.graph, {scaled.id()}, {weights.id()}), testing::IsEmpty());

  g.graph.current_origin = {7, "decoder/up"};
  const Value y = g.graph.ApplyOne(Opaque{}, {scaled});
  EXPECT_TRUE(
      IsRejected([&] { Differentiate(y, x, {weights.id()}); }, {"opaque", "node 7", "decoder/up"}));
}

TEST(OperatorGradient, ManyStepsOfOneSequenceFillOneTensor) {
  TestGraph g;
  const Value sequence = g.Input({20, 8});
  Value state = g.Input({8});
  for (int step = 0; step < 20; ++step) {
    state = state * Gather(sequence, g.graph.AddConstant(Array({}, std::vector{step})), 0);
  }
  g.graph.outputs = {Differentiate(state, g.Input({8}), {sequence.id()}).at(sequence.id()).id()};
  Prune(g.graph);
  const auto count = [&](const std::string& name) {
    return std::ranges::count(g.graph.nodes, name, [](const Node& node) { return node.op.Name(); });
  };
  EXPECT_EQ(count("pad"), 1);
  EXPECT_EQ(count("add to region"), 19);
  EXPECT_EQ(count("add"), 0);
}

}  // namespace
}  // namespace snugfit
