// The integer kernels against the float operators that they replace, on every instruction set.

#include <gmock/gmock.h>

#include "graph/ops/indexing.h"
#include "graph/ops/integer.h"
#include "graph/ops/movement.h"
#include "graph/ops/reduce.h"
#include "graph/rewrite.h"
#include "passes/integers.h"
#include "passes/narrow_weights.h"
#include "support/reference.h"
#include "support/test_graph.h"

namespace snugfit {
namespace {

using testing::HasSubstr;

constexpr std::array kByteTypes = {DType::kInt8, DType::kUint8};

TestGraph::Spread AllOf(DType dtype) { return {RangeOf(dtype).low, RangeOf(dtype).high, dtype}; }

// Its values span about -1 to 1, and its zero point is off the middle.
Value QuantizedInput(TestGraph& g, const Shape& shape, DType dtype) {
  const auto zero_point = static_cast<int32_t>(RangeOf(dtype).low) + 100;
  return Dequantize(g.Input(shape, AllOf(dtype)), {{0.0078F}, {zero_point}});
}

// int8 weights are symmetric with a scale for each output. uint8 ones have zero points: one for all
// of an odd number of outputs, or else one for each.
Value QuantizedWeights(TestGraph& g, const Shape& shape, DType dtype) {
  const Value stored = g.Constant(shape, AllOf(dtype));
  const double scale = 0.01 / std::sqrt(stored.type().elements() / shape[0]);
  const bool is_signed = dtype == DType::kInt8;
  const Shape count = {is_signed || shape[0] % 2 == 0 ? shape[0] : 1};
  const Array zero_points = g.Draw(count, {is_signed ? 0. : 110., is_signed ? 0. : 140., dtype});
  return Dequantize(stored, {g.Draw(count, {scale / 2, scale}).ToVector<float>(),
                             zero_points.ToVector<int32_t>(), 0});
}

std::vector<double> ExactValues(TestGraph& g, Value output) {
  g.graph.outputs = {output.id()};
  std::map<TensorId, reference::Reals> known;
  for (size_t i = 0; i < g.inputs.size(); ++i) {
    known[g.graph.inputs[i]] = reference::Reals::Of(g.inputs[i]);
  }
  return reference::Evaluate(g.graph, known).values;
}

void ExpectEverywhere(const TestGraph& g, const std::vector<double>& exact, double tolerance) {
  ForEachVectorUnit([&] {
    for (const int threads : {1, 3}) {
      const auto found = RunGraph(g.graph, g.inputs, threads)[0].ToVector<double>();
      ASSERT_EQ(found.size(), exact.size());
      const auto is_near = [&](double a, double b) { return std::abs(a - b) <= tolerance; };
      const auto [bad, wanted] = std::ranges::mismatch(found, exact, is_near);
      ASSERT_TRUE(bad == found.end()) << "element " << bad - found.begin() << " is " << *bad
                                      << ", not " << *wanted << ", on " << threads << " threads";
    }
  });
}

// Quantises `reals`, and expects a graph of just these operators to give the nearest integers.
void ExpectNearest(TestGraph& g, Value reals, DType dtype, const std::string& operators,
                   float scale = 0.0093F) {
  const auto [low, high] = RangeOf(dtype);
  const auto zero_point = static_cast<int32_t>(low) + 100;
  std::vector<double> steps = ExactValues(g, reals);
  for (double& step : steps) step = std::clamp(step / scale + zero_point, low, high);
  g.graph.outputs = {Quantize(reals, {{scale}, {zero_point}}, dtype).id()};
  FuseIntegerOperators(g.graph);
  EXPECT_THAT(Operators(g.graph), testing::EndsWith(operators));
  ExpectEverywhere(g, steps, 0.502);
}

struct IntegerCase {
  Shape x;
  Shape weights;
  Window window{};
  int64_t groups = 1;
};

void ExpectIntegerConv(const IntegerCase& layer, DType dtype, DType weight_type, uint32_t seed) {
  SCOPED_TRACE(ToString(layer.x) + " by " + ToString(layer.weights) + ", seed " +
               std::to_string(seed));
  TestGraph g(seed);
  const Value x = QuantizedInput(g, layer.x, dtype);
  const Value weights = QuantizedWeights(g, layer.weights, weight_type);
  const auto bias = seed % 3 > 0 ? std::optional(g.Constant({weights.dim(0)}, {})) : std::nullopt;
  const Value y = weights.rank() == 2 ? Dense(x, weights, bias)
                                      : Conv(x, weights, bias, layer.window, layer.groups);
  const std::string name = "integer " + y.ProducedBy<op::Conv>()->Name();
  ExpectNearest(g, seed % 2 == 0 ? y : Clamp(y, -0.3, 0.9), dtype, name);
}

// With the CPU's product of four bytes, if it has one, and without.
class IntegerLayers : public testing::TestWithParam<const char*> {
  void SetUp() override { setenv("SNUGFIT_DOT_PRODUCT", GetParam(), /*replace=*/1); }
  void TearDown() override { unsetenv("SNUGFIT_DOT_PRODUCT"); }
};
INSTANTIATE_TEST_SUITE_P(DotProduct, IntegerLayers, testing::Values("1", "0"));

TEST_P(IntegerLayers, FillTilesBandsAndThreads) {
  const WindowAxis same{3, 1, 1, 1, 1};
  const std::vector<IntegerCase> layers = {
      {{1, 300}, {131, 300}},  // threads share the columns
      {{23, 7}, {117, 7}},     // every size of tile
      {{9, 5}, {117, 5}},
      {{1, 40, 41, 3}, {8, 3, 3, 3}, {same, same}},        // bands
      {{2, 19, 18, 37}, {37, 3, 3, 1}, {same, same}, 37},  // depthwise
  };
  uint32_t seed = 0;
  for (const IntegerCase& layer : layers) {
    for (const DType dtype : kByteTypes) ExpectIntegerConv(layer, dtype, dtype, ++seed);
  }
}

WindowAxis RandomAxis(TestGraph& g) {
  return {g.Between(1, 5), g.Between(1, 3), g.Between(1, 2), g.Between(0, 3), g.Between(0, 3)};
}

Shape RandomImages(TestGraph& g, const Window& window, int64_t channels) {
  return {g.Between(1, 2), window[0].extent() + g.Between(0, 4),
          window[1].extent() + g.Between(0, 4), channels};
}

TEST_P(IntegerLayers, RandomConvolutions) {
  for (uint32_t seed = 0; seed < 60; ++seed) {
    TestGraph g(seed);
    const Window window = {RandomAxis(g), RandomAxis(g)};
    const bool depthwise = seed % 3 == 0;
    const int64_t groups = depthwise ? g.Between(2, 35) : g.Between(1, 2);
    const int64_t inputs = depthwise ? 1 : g.Between(1, 6);
    const int64_t outputs = depthwise ? 1 + seed / 50 : g.Between(1, 18);
    ExpectIntegerConv({RandomImages(g, window, groups * inputs),
                       {groups * outputs, window[0].size, window[1].size, inputs},
                       window,
                       groups},
                      kByteTypes[g.Flip()], kByteTypes[g.Flip()], seed);
  }
}

// x86's own product of bytes saturates at 16 bits.
TEST_P(IntegerLayers, ExtremeProductsDoNotSaturate) {
  for (const double weight : {-128.0, 127.0}) {
    TestGraph g;
    const Value x = Dequantize(g.Input({2, 512}, {255, 255, DType::kUint8}), {{1}, {0}});
    const Value w = Dequantize(g.Constant({3, 512}, {weight, weight, DType::kInt8}), {{1}, {0}});
    ExpectNearest(g, Dense(x, w, std::nullopt), DType::kUint8, "integer dense", 2e5);
  }
}

TEST(IntegerKernels, SumsDifferencesAndProductsBroadcast) {
  const std::vector<std::pair<Shape, Shape>> shapes = {
      {{3, 37}, {3, 37}}, {{5, 19}, {19}}, {{4, 1}, {4, 21}}};
  for (const BinaryKind kind : {BinaryKind::kAdd, BinaryKind::kSub, BinaryKind::kMul}) {
    for (const auto& [a, b] : shapes) {
      TestGraph g(a[0]);
      const Value left = QuantizedInput(g, a, kByteTypes[a[0] % 2]);
      const Value y = Binary(kind, left, QuantizedInput(g, b, DType::kUint8));
      ExpectNearest(g, Clamp(y, -0.5), DType::kInt8, "integer " + op::Binary{kind}.Name());
    }
  }
}

TEST(IntegerKernels, Pools) {
  for (uint32_t seed = 0; seed < 16; ++seed) {
    SCOPED_TRACE(seed);
    TestGraph g(seed);
    const Window window = {WindowAxis{g.Between(2, 4), g.Between(1, 3), 1, 1, 1}, {3, 2, 1, 0, 1}};
    const DType dtype = kByteTypes[seed / 2 % 2];
    const Value x = QuantizedInput(g, RandomImages(g, window, 1 + seed * seed / 3), dtype);
    if (seed % 2 == 0) {
      ExpectNearest(g, Pool(PoolKind::kAverage, x, window), dtype, "integer average pool");
    } else {
      ExpectNearest(g, Pool(PoolKind::kMax, x, window), dtype, "integer max pool", 0.0078F);
    }
  }
}

TEST(IntegerKernels, AMeanIsAPool) {
  TestGraph g;
  const Value x = QuantizedInput(g, {2, 5, 7, 19}, DType::kInt8);
  ExpectNearest(g, Reduce(ReduceKind::kMean, x, {1, 2}, false), DType::kInt8,
                "integer average pool");
}

TEST(IntegerKernels, AFunctionOfOneTensorIsATable) {
  for (const DType dtype : kByteTypes) {
    TestGraph g;
    const Value x = QuantizedInput(g, {3, 411}, dtype);
    ExpectNearest(g, x * Unary(UnaryKind::kSigmoid, x * 3.0), DType::kInt8, "look-up");
  }
}

TEST(IntegerKernels, DataMovesAsItIsStored) {
  TestGraph g;
  const Value x = QuantizedInput(g, {3, 4, 5}, DType::kInt8);
  const Value moved = Transpose(Concat({x, Slice(x, 1, {1, 2})}, 1), {2, 0, 1});
  ExpectNearest(g, moved, DType::kInt8, "slice, concat, transpose", 0.0078F);
}

void ExpectSameWhenNarrow(TestGraph& g, Value output, const std::string& operators) {
  const std::vector<double> exact = ExactValues(g, output);
  KeepWeightsNarrow(g.graph);
  EXPECT_THAT(Operators(g.graph), HasSubstr(operators));
  ExpectEverywhere(g, exact, 2e-5);
}

// The rows or images of `x` are whole steps of scales of their own, so rounding them loses nothing.
TEST_P(IntegerLayers, AHybridLayerGivesEachSampleItsOwnScale) {
  const WindowAxis padded{3, 2, 1, 1, 1};
  const std::vector<IntegerCase> layers = {{{1, 300}, {131, 300}},
                                           {{2, 13, 21}, {117, 21}},
                                           {{3, 4, 5, 6}, {19, 1, 1, 6}},
                                           {{3, 9, 8, 5}, {33, 3, 3, 5}, {padded, padded}}};
  for (const IntegerCase& layer : layers) {
    SCOPED_TRACE(ToString(layer.x));
    TestGraph g;
    const bool dense = layer.weights.size() == 2;
    const int64_t run = dense ? layer.x.back() : ElementCount(layer.x) / layer.x[0];
    auto reals = g.Draw(layer.x, AllOf(DType::kUint8)).ToVector<float>();
    for (int64_t i = 0; i < std::ssize(reals); ++i) {
      const int64_t sample = i / run;
      const float steps = i % run < 2 ? static_cast<float>(255 * (i % run)) : reals[i];
      reals[i] = (steps - static_cast<float>(9 * sample)) / static_cast<float>(200 + 30 * sample);
    }
    const Value x = g.Input(layer.x);
    g.inputs[0] = Array(layer.x, reals);
    const Value plain = QuantizedWeights(g, layer.weights, DType::kInt8);
    op::Dequantize hybrid = *plain.ProducedBy<op::Dequantize>();
    hybrid.hybrid = true;
    const Value weights = g.graph.ApplyOne(hybrid, {plain.operand(0)});
    const Value bias = g.Constant({weights.dim(0)}, {});
    ExpectSameWhenNarrow(
        g, dense ? Dense(x, weights, bias) : Clamp(Conv(x, weights, bias, layer.window, 1), 0),
        "quantize by range, hybrid");
  }
}

TEST(NarrowWeights, AFewRowsReadTheIntegersThemselves) {
  for (const int64_t depth : {16, 37, 64}) {
    TestGraph g(depth);
    const Value weights = QuantizedWeights(g, {71, depth}, DType::kInt8);
    const Value y = Dense(g.Input({depth % 3 + 1, depth}), weights, g.Constant({71}, {}));
    ExpectSameWhenNarrow(g, Clamp(y, 0), "dense on quantised weights");
  }
}

TEST(NarrowWeights, ManyRowsTakeABlockOfWeightsAtATime) {
  TestGraph g;
  const Value weights = QuantizedWeights(g, {200, 180}, DType::kInt8);
  const Value y = Dense(g.Input({5, 180}), weights, g.Constant({200}, {}));
  ExpectSameWhenNarrow(g, y, "concat");
}

TEST(NarrowWeights, ATableGivesUpOnlyTheRowsThatArePicked) {
  for (const DType dtype : kByteTypes) {
    TestGraph g;
    const Value table = QuantizedWeights(g, {30, 9}, dtype);
    const Value rows = Gather(table, g.Input({4}, {0, 29, DType::kInt32}), 0);
    ExpectSameWhenNarrow(g, rows, "gather, dequantize");
  }
}

}  // namespace
}  // namespace snugfit
