#include "backends/cpu/kernels/bf16.h"

#include <gtest/gtest.h>

#include <cmath>

#include "backends/conv_products.h"
#include "graph/ops/elementwise.h"
#include "support/reference.h"
#include "support/test_graph.h"

namespace snugfit {
namespace {

// To 8 significant bits, ties to even.
Array Rounded(const Array& array) {
  std::vector<double> values = array.ToVector<double>();
  for (double& value : values) {
    int exponent = 0;
    const double fraction = std::frexp(value, &exponent);
    value = std::ldexp(std::nearbyint(fraction * 256), exponent - 8);
  }
  return Array(array.shape(), values).Cast(DType::kFloat32);
}

// The product is that of the graph's first two inputs. Gives whether they were rounded.
bool CheckProduct(const TestGraph& g, int threads) {
  const WatchedBackend backend(Precision::kBf16);
  const std::vector<Array> found = RunGraph(g.graph, g.inputs, threads, backend);
  const std::vector<Array> exact = RunGraph(g.graph, g.inputs);
  EXPECT_LT(Distance(found[0], exact[0].ToVector<double>()), backend.Used("bf16") ? 1e-2 : 2e-5);
  // The gradient of the bias is no product.
  if (found.size() > 1) {
    EXPECT_LT(Distance(found[1], exact[1].ToVector<double>()), 2e-5);
  }
  if (!backend.Used("bf16")) return false;

  std::vector<Array> inputs = g.inputs;
  for (int i = 0; i < 2; ++i) inputs[i] = Rounded(inputs[i]);
  EXPECT_LT(Distance(found[0], RunGraph(g.graph, inputs)[0].ToVector<double>()), 2e-5);
  return true;
}

// Wide enough, mostly, for rounding to pay.
Layer RandomLayer(TestGraph& g) {
  Layer layer{{g.Between(1, 3)}};
  for (WindowAxis& axis : layer.conv.window) {
    axis = {g.Between(1, 4), g.Between(1, 3), g.Flip() ? 1 : g.Between(1, 3),
            g.Flip() ? 0 : g.Between(1, 2), g.Flip() ? 0 : g.Between(1, 2)};
    layer.x.push_back(axis.extent() + g.Between(3, 20));
  }
  layer.conv.groups = g.Flip() ? 1 : g.Between(2, 3);
  layer.x.push_back(layer.conv.groups * g.Between(9, 80));
  layer.outputs = layer.conv.groups * g.Between(9, 80);
  return layer;
}

class Bf16Test : public testing::Test {
 protected:
  void SetUp() override {
    if (cpu::FindBf16Kernels() == nullptr) GTEST_SKIP() << "this CPU has no bfloat16 products";
  }
};

TEST_F(Bf16Test, RandomLayersMultiplyRoundedOperands) {
  constexpr int kLayers = 60;
  for (const Product product : {Forward, InputGradient, WeightGradient}) {
    int rounded = 0;
    for (int seed = 0; seed < kLayers; ++seed) {
      SCOPED_TRACE(seed);
      TestGraph g(seed);
      Build(g, product, RandomLayer(g));
      for (const int threads : {1, 3}) rounded += CheckProduct(g, threads) ? 1 : 0;
    }
    EXPECT_GT(rounded, kLayers) << "too few of the cases test bfloat16";
  }
}

TEST_F(Bf16Test, LargeLayersAreCutIntoPieces) {
  const WindowAxis stem{7, 2, 1, 3, 3};
  const WindowAxis strided{3, 2, 1, 0, 1};
  const std::vector<Layer> layers = {
      {{1, 301, 1, 1101}, 131, {}},                   // deeper than a pass and a slab
      {{1, 151, 1, 67}, 2051, {}},                    // likewise for the input gradient
      {{1, 2, 1201, 33}, 65, {{WindowAxis{}, {2}}}},  // a row has more pixels than a slab
      {{3, 15, 15, 131}, 135, {{strided, strided}}},  // several runs in each of several passes
      {{2, 41, 41, 3}, 64, {{stem, stem}}},           // short runs of an odd length
  };
  for (const Layer& layer : layers) {
    SCOPED_TRACE(testing::PrintToString(layer.x));
    for (const Product product : {Forward, InputGradient, WeightGradient}) {
      TestGraph g;
      Build(g, product, layer);
      for (const int threads : {1, 3}) {
        EXPECT_TRUE(CheckProduct(g, threads) || (product == InputGradient && layer.x.back() == 3));
      }
    }
  }
}

TEST_F(Bf16Test, AgreesWithTheReferenceThroughAnEpilogue) {
  TestGraph g;
  const Value x = g.Input({90, 75});
  const Value weights = g.Input({70, 75});
  const Value bias = g.Input({70});
  const Value residual = g.Input({90, 70});
  g.graph.outputs = {Clamp(Dense(x, weights, bias) + residual, 0, 6).id()};
  std::map<TensorId, reference::Reals> known;
  for (int i = 0; i < 4; ++i) {
    known[g.graph.inputs[i]] = reference::Reals::Of(i < 2 ? Rounded(g.inputs[i]) : g.inputs[i]);
  }
  const Array found = RunGraph(g.graph, g.inputs, 1, WatchedBackend(Precision::kBf16))[0];
  EXPECT_LT(Distance(found, reference::Evaluate(g.graph, known).values), 2e-6);
}

TEST_F(Bf16Test, RoundsTiesToEvenAndKeepsWhatIsNotFinite) {
  const std::vector<float> values = {1 + 0x1p-8F, 1 + 0x3p-8F, 1 + 0x1.1p-8F, -INFINITY, NAN};
  std::vector<uint16_t> bits(values.size() + 1, 7);
  cpu::FindBf16Kernels()->round(values.data(), std::ssize(values),
                                reinterpret_cast<cpu::Bf16*>(bits.data()));
  EXPECT_EQ(bits, (std::vector<uint16_t>{0x3F80, 0x3F82, 0x3F81, 0xFF80, 0x7FC0, 7}));
}

TEST(Bf16, VectorUnitsWithoutItComputeInFloat32) {
  TestGraph g;
  Build(g, Forward, {{1, 90, 1, 75}, 70, {}});
  ForEachVectorUnit([&] { EXPECT_EQ(CheckProduct(g, 1), cpu::FindBf16Kernels() != nullptr); });
}

}  // namespace
}  // namespace snugfit
