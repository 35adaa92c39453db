#include <gmock/gmock.h>

#include "graph/ops/conv.h"
#include "graph/ops/elementwise.h"
#include "graph/ops/matmul.h"
#include "graph/ops/movement.h"
#include "graph/ops/softmax.h"
#include "passes/simplify.h"
#include "passes/spelt_out.h"

namespace snugfit {
namespace {

using enum UnaryKind;
using testing::HasSubstr;
using testing::Not;

std::string SimplifiedOfOneInput(Value (*function)(Value)) {
  return Simplified([=](TestGraph& g) { return function(g.Input({3, 7}, {-4, 4})); });
}

TEST(Activations, AreRecognisedHoweverTheConstantsAreSpread) {
  EXPECT_EQ(SimplifiedOfOneInput(SpeltOutGelu), "gelu");
  EXPECT_EQ(
      SimplifiedOfOneInput([](Value x) { return x * 0.5 * (Unary(kErf, x * 0.70710678) + 1); }),
      "gelu");
  EXPECT_EQ(
      SimplifiedOfOneInput([](Value x) { return (Unary(kErf, x * 0.70710678) * 0.5 + 0.5) * x; }),
      "gelu");
  EXPECT_EQ(SimplifiedOfOneInput([](Value x) { return SpeltOutGelu(x * 1.5); }), "mul, gelu");
  EXPECT_EQ(SimplifiedOfOneInput([](Value x) {
              return x * 0.5 * (Unary(kTanh, (x + Power(x, 3) * 0.044715) * 0.79788456) + 1);
            }),
            "tanh-gelu");
  EXPECT_EQ(SimplifiedOfOneInput([](Value x) {
              return x * 0.5 * (Unary(kTanh, x * 0.79788456 * (x * 0.044715 * x + 1)) + 1);
            }),
            "tanh-gelu");
  EXPECT_EQ(SimplifiedOfOneInput([](Value x) { return Unary(kSigmoid, x) * x; }), "silu");
  EXPECT_EQ(SimplifiedOfOneInput([](Value x) { return x * HardSigmoid(x, 1.0 / 6, 0.5); }),
            "hard-swish");
  EXPECT_EQ(SimplifiedOfOneInput([](Value x) { return x * Clamp(x + 3, 0, 6) / Scalar(x, 6); }),
            "hard-swish");
}

TEST(Activations, LookAlikesAreLeft) {
  EXPECT_EQ(SimplifiedOfOneInput([](Value x) { return x * Unary(kSigmoid, x * 1.702); }),
            "mul, sigmoid, mul");
  EXPECT_EQ(SimplifiedOfOneInput([](Value x) { return x * HardSigmoid(x, 0.2, 0.5); }),
            "mul, add, clamp, mul");
  EXPECT_THAT(SimplifiedOfOneInput([](Value x) { return x * (Unary(kErf, x * 0.707) + 1) * 0.5; }),
              HasSubstr("erf"));
  EXPECT_THAT(Simplified([](TestGraph& g) {
                const Value x = g.Input({5});
                return x *
                       Unary(kSigmoid, x * g.Weights({}, {1, 1}));  // a slope that is being trained
              }),
              HasSubstr("sigmoid"));
}

TEST(Norms, AreRecognisedAsPyTorchWritesThem) {
  EXPECT_EQ(Simplified([](TestGraph& g) { return SpeltOutLayerNorm(g, g.Input({2, 3, 9}), 2); }),
            "layer norm");
  EXPECT_EQ(Simplified([](TestGraph& g) {
              const Value x = g.Input({3, 9});
              return g.Weights({9}) *
                     (x * (Scalar(x, 1) / Unary(kSqrt, MeanOver(Power(x, 2), -1) + 1e-3)));
            }),
            "rms norm");
}

TEST(Norms, AreRecognisedAsKerasWritesThem) {
  EXPECT_EQ(Simplified([](TestGraph& g) {
              const Value x = g.Input({2, 3, 9});
              const Value mean = MeanOver(x, -1);
              const Value centred = x - mean;
              const Value gain =
                  Unary(kRsqrt, MeanOver(centred * centred, -1) + 1e-3) * g.Weights({9});
              return x * gain + (g.Weights({9}) - mean * gain);
            }),
            "layer norm");
}

TEST(Norms, AreRecognisedWithTheScaleInTheGain) {
  const auto recipe = [](TestGraph& g) {
    const Value x = g.Input({3, 9});
    const Value mean = MeanOver(x, -1);
    return (x - mean) * (Unary(kRsqrt, MeanOver(Power(x - mean, 2), -1) + 1e-3) * g.Weights({9}));
  };
  EXPECT_EQ(Simplified(recipe), "layer norm");
}

TEST(Norms, WithFlattenedStatisticsAreRecognisedIfTheyLineUpAgain) {
  const auto simplified = [](const Shape& rows) {
    return Simplified([=](TestGraph& g) {
      const Value x = g.Input({4, 4, 5});
      const Value mean = MeanOver(x, -1);
      const Value variance = Reshape(MeanOver(Power(x - mean, 2), -1), {-1});
      const Value gain = Unary(kRsqrt, variance + 1e-3);
      const Value wide = Reshape(x, rows[0] == 4 ? Shape{4, 4, 5} : Shape{5, 1, 16});
      return wide * Reshape(gain, rows) + Reshape(0 - gain * Reshape(mean, {-1}), rows);
    });
  };
  EXPECT_EQ(simplified({4, 4, 1}), "layer norm");
  EXPECT_THAT(simplified({1, 1, 16}), Not(HasSubstr("norm")));
}

TEST(Norms, OverAnotherAxisAreLeft) {
  EXPECT_THAT(Simplified([](TestGraph& g) { return SpeltOutLayerNorm(g, g.Input({2, 3, 9}), 1); }),
              Not(HasSubstr("norm")));
}

TEST(Norms, MarkTheirScaleAndShiftAsWeights) {
  TestGraph g;
  g.graph.outputs = {SpeltOutLayerNorm(g, g.Input({3, 9}), 1).id()};
  Simplify(g.graph);
  EXPECT_EQ(std::ranges::count_if(g.graph.tensors,
                                  [](const Tensor& tensor) {
                                    return tensor.parameter &&
                                           tensor.parameter->kind == WeightKind::kNormalization;
                                  }),
            2);
}

Value Linear(TestGraph& g, Value x, int64_t outputs) {
  const Value y = MatMul(x, g.Weights({x.dim(-1), outputs}));
  return g.Weights({outputs}) + y;
}

TEST(DenseLayers, TakeInTheirBiasAndNeedNoTranspose) {
  EXPECT_EQ(Simplified([](TestGraph& g) { return Linear(g, g.Input({2, 3, 5}), 7); }), "dense");
  EXPECT_EQ(Simplified([](TestGraph& g) { return Linear(g, g.Input({5}), 7); }), "dense");
  EXPECT_EQ(Simplified([](TestGraph& g) {
              const Value weights = g.Weights({5, 5});
              return MatMul(MatMul(g.Input({2, 3, 5}), weights), weights);
            }),
            "dense, dense");
}

TEST(DenseLayers, KeepTheOriginOfTheirProduct) {
  TestGraph g;
  const Value x = g.Input({3, 5});
  g.graph.current_origin = {1, "product"};
  const Value y = MatMul(x, g.Weights({5, 7}));
  g.graph.current_origin = {2, "sum"};
  g.graph.outputs = {(y + g.Weights({7})).id()};
  Simplify(g.graph);
  ASSERT_EQ(g.graph.nodes.size(), 1);
  EXPECT_EQ(g.graph.nodes[0].origin.name, "product");
}

TEST(DenseLayers, LeaveMergedConstantsTheReadersThatTheyHaveInTheFile) {
  TestGraph g;
  Value x = g.Input({3, 5});
  const Value weights = g.Weights({5, 5}, {0, 0});
  const Value bias = g.Weights({5}, {0, 0});
  for (const int product : {0, 2}) {
    g.graph.current_origin = {product};
    x = MatMul(x, weights);
    g.graph.current_origin = {product + 1};
    x = x + bias;
  }
  g.graph.outputs = {x.id()};
  Simplify(g.graph);
  const auto origins = [&](Value constant) {
    std::vector<int> readers = g.graph.Readers()[constant.id()];
    for (int& reader : readers) reader = g.graph.nodes[reader].origin.ReaderOf(constant.id());
    return readers;
  };
  EXPECT_THAT(origins(weights), testing::ElementsAre(0, 2));
  EXPECT_THAT(origins(bias), testing::ElementsAre(1, 3));
}

TEST(DenseLayers, LeaveASumWhoseProductIsAlsoRead) {
  EXPECT_EQ(Simplified([](TestGraph& g) {
              const Value y = MatMul(g.Input({3, 5}), g.Weights({5, 7}));
              return (y + g.Weights({7})) * y;
            }),
            "dense, add, mul");
}

TEST(Products, TakeInTransposes) {
  EXPECT_EQ(Simplified([](TestGraph& g) {
              const Value x = g.Input({2, 3, 5});
              return MatMul(MoveAxis(x, 1, 2), MoveAxis(x, 1, 2), false, true);
            }),
            "matmul");
}

TEST(Padding, FoldsIntoAConvolutionOnlyAsZerosAroundTheImage) {
  const auto simplified = [](const Shape& before, double fill) {
    return Simplified([=](TestGraph& g) {
      const Value x = Pad(g.Input({1, 5, 6, 2}), before, {0, 0, 2, 0}, fill);
      return Conv(x, g.Weights({3, 3, 3, x.dim(-1)}), std::nullopt, {{{3, 2, 1, 1, 0}, {3, 2}}});
    });
  };
  EXPECT_EQ(simplified({0, 1, 3, 0}, 0), "conv");
  EXPECT_EQ(simplified({0, 1, 3, 0}, 1), "pad, conv");
  EXPECT_EQ(simplified({0, 1, 3, 1}, 0), "pad, conv");
}

TEST(Padding, FoldsIntoAConvolutionAlongOneAxis) {
  const auto recipe = [](TestGraph& g) {
    const Value x = Reshape(Pad(g.Input({7, 2}), {2, 0}, {0, 0}), {1, 1, 9, 2});
    return Conv(x, g.Weights({3, 1, 3, 2}), std::nullopt, {});
  };
  EXPECT_EQ(Simplified(recipe), "conv");
}

// One of q, k and v, with two heads.
Value Heads(TestGraph& g, Value x, const std::vector<int>& order) {
  return Transpose(Reshape(Linear(g, x, 6), {2, 5, 2, 3}), order);
}

TEST(Attention, IsRecognisedWithItsHeadsInPlace) {
  for (const bool scales_operands : {false, true}) {
    EXPECT_EQ(Simplified([=](TestGraph& g) {
                const Value x = g.Input({2, 5, 4});
                const Value q = Heads(g, x, {0, 2, 1, 3});
                const Value k = Heads(g, x, {0, 2, 3, 1});
                const Value sizes = g.graph.AddConstant(Array({4}, q.shape()));
                const Value root =
                    Unary(kSqrt, Scalar(x, 1) /
                                     Unary(kSqrt, Cast(Slice(sizes, 0, {3, 1}), DType::kFloat32)));
                const Value scores =
                    scales_operands ? MatMul(q * root, k * root) : MatMul(q, k) / Scalar(x, 1.7);
                Value weights = Softmax(scores + g.Input({2, 1, 1, 5}));
                if (scales_operands) weights = Select(IsNan(weights), Scalar(x, 0), weights);
                return Reshape(Transpose(MatMul(weights, Heads(g, x, {0, 2, 1, 3})), {0, 2, 1, 3}),
                               {2, 5, 6});
              }),
              "dense, dense, dense, attention");
  }
}

TEST(Attention, IsRecognisedWithOneHeadAndALearntMask) {
  EXPECT_EQ(Simplified([](TestGraph& g) {
              const Value x = g.Input({2, 5, 4});
              return MatMul(Softmax(MatMul(x, x, false, true) + g.Weights({5, 5})), x);
            }),
            "attention");
}

TEST(Attention, IsRecognisedWhereBatchAndHeadsAreSplitForTheMask) {
  const auto recipe = [](TestGraph& g) {
    const Value x = g.Input({6, 5, 4});
    const Value scores = Reshape(MatMul(x, x, false, true), {2, 3, 5, 5}) + g.Input({2, 1, 1, 5});
    return MatMul(Reshape(Softmax(scores), {6, 5, 5}), x);
  };
  EXPECT_THAT(Simplified(recipe), testing::EndsWith("transpose, attention, transpose"));
}

TEST(Attention, WhoseWeightsAreReadElsewhereIsLeft) {
  EXPECT_THAT(Simplified([](TestGraph& g) {
                const Value x = g.Input({4, 4});
                const Value weights = Softmax(MatMul(x, x));
                return MatMul(weights, x) + weights;
              }),
              Not(HasSubstr("attention")));
}

}  // namespace
}  // namespace snugfit
