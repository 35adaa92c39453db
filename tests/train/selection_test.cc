#include "train/selection.h"

#include <gtest/gtest.h>

#include "base/text.h"
#include "graph/ops/conv.h"
#include "graph/ops/elementwise.h"
#include "graph/ops/indexing.h"
#include "graph/ops/reduce.h"
#include "support/errors.h"
#include "support/test_graph.h"
#include "train/weights.h"

namespace snugfit {
namespace {

// Builds a graph as an importer would, with named layers and constants that come from a file.
class Selection : public testing::Test {
 protected:
  Value Stored(const std::string& name, const Array& values) {
    return g_.graph.AddParameter({name, values.type(), CopyBytes(values.bytes()),
                                  static_cast<int>(g_.graph.tensors.size())});
  }
  Value Learned(const std::string& name, const Shape& shape) {
    return Stored(name, g_.Draw(shape, {}));
  }

  Value Layer(const std::string& name, Value x, Value weights, std::optional<Value> bias = {}) {
    g_.graph.current_origin = {g_.graph.current_origin.index + 1, name};
    return Dense(x, weights, bias);
  }

  void ThreeLayers() {
    Value x = g_.Input({1, 4}) - Learned("mean", {4});
    for (const std::string name : {"a", "b", "c"})
      x = Layer("layer_" + name, x, Learned(name + "/w", {4, 4}), Learned(name + "/bias", {4}));
  }

  std::string Chosen(const std::string& choice) const {
    Graph graph = g_.graph;
    IdentifyWeights(graph);
    std::vector<std::string> names;
    for (const TensorId id : SelectTrainables(graph, choice))
      names.push_back(graph.tensors[id].parameter->name);
    return Join(names, " ");
  }

  TestGraph g_;
};

TEST_F(Selection, NamedChoices) {
  ThreeLayers();
  EXPECT_EQ(Chosen("all"), "a/w a/bias b/w b/bias c/w c/bias");
  EXPECT_EQ(Chosen("head"), "c/w c/bias");
  EXPECT_EQ(Chosen("bias"), "a/bias b/bias c/w c/bias");
  EXPECT_EQ(Chosen("last:2"), "b/w b/bias c/w c/bias");
  EXPECT_EQ(Chosen("last:9"), Chosen("all"));
}

TEST_F(Selection, PatternsMatchWeightsAndLayers) {
  ThreeLayers();
  EXPECT_EQ(Chosen("*/w"), "a/w b/w c/w");
  EXPECT_EQ(Chosen("layer_[ab]"), "a/w a/bias b/w b/bias");
  EXPECT_EQ(Chosen("head,mean"), "mean c/w c/bias");
}

TEST_F(Selection, AChoiceThatSelectsNothingIsAnError) {
  ThreeLayers();
  EXPECT_TRUE(IsRejected([&] { Chosen("norm"); }, {"no normalisation parameters"}));
  EXPECT_TRUE(IsRejected([&] { Chosen("head,d/*"); }, {"'d/*'"}));
  for (const char* choice :
       {"last:0", "last:-1", "last:", "last:2x", "last:99999999999999999999", "", "head,"}) {
    EXPECT_TRUE(IsRejected([&] { Chosen(choice); }, {})) << choice;
  }
}

TEST_F(Selection, BiasNeedsOneThoughThereIsAHead) {
  Layer("head", g_.Input({1, 4}), Learned("w", {2, 4}));
  EXPECT_EQ(Chosen("head"), "w");
  EXPECT_TRUE(IsRejected([&] { Chosen("bias"); }, {"no biases"}));
}

TEST_F(Selection, MergedBiasesAreUntiedAndARealTieIsKept) {
  const Value table = Learned("table", {5, 5});
  const Value zeros = Stored("zeros", Array::Zeros({DType::kFloat32, {5}}));
  const Value embedded = Gather(table, g_.Input({1}, {0, 4, DType::kInt32}), 0);
  Layer("out", Layer("hidden", embedded, Learned("w", {5, 5}), zeros), table, zeros);
  EXPECT_EQ(Chosen("all"), "table w zeros#0 zeros#1");
}

TEST_F(Selection, FiltersThatReachAMagnitudeStayFixed) {
  const Value x = Clamp(Layer("front", g_.Input({1, 8}), Learned("front", {8, 8})), 0);
  const Value re = Layer("re", x, Learned("cosines", {5, 8}));
  const Value im = Layer("im", x, Learned("sines", {5, 8}));
  Layer("head", Unary(UnaryKind::kSqrt, re * re + im * im), Learned("head", {2, 5}));
  EXPECT_EQ(Chosen("all"), "front head");
  EXPECT_EQ(Chosen("all,*sines"), "front cosines sines head");
}

TEST_F(Selection, ALayerBeforeANormTrains) {
  const Value y = Layer("layer", g_.Input({1, 8}), Learned("w", {5, 8}));
  Unary(UnaryKind::kSqrt, Reduce(ReduceKind::kSum, y * y, {1}, true));
  EXPECT_EQ(Chosen("all"), "w");
}

TEST_F(Selection, AMelBankStaysFixedAndAPrunedLayerTrains) {
  Array mel = Array::Zeros({DType::kFloat32, {8, 32}});
  Array pruned = mel;
  for (size_t band = 0; band < 8; ++band) {
    std::ranges::copy(std::array{0.5F, 1.0F, 0.5F}, mel.values<float>().subspan(band * 36).begin());
    pruned.values<float>()[band * 32 + band * 13 % 32] = 1;
  }
  const Value x = g_.Input({1, 32});
  Layer("mel", x, Stored("mel", mel));
  Layer("pruned", x, Stored("pruned", pruned));
  EXPECT_EQ(Chosen("all"), "pruned");
}

}  // namespace
}  // namespace snugfit
