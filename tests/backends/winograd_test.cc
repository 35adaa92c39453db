#include <gtest/gtest.h>

#include "backends/conv_products.h"
#include "graph/ops/movement.h"
#include "support/reference.h"

namespace snugfit {
namespace {

// Of any element, relative to the largest of its tensor.
constexpr double kErrorBound = 4e-6;

// The weight gradient is a convolution of x by dy, with images and channels changing places.
std::vector<Value> WeightGradientAsConv(TestGraph& g, const Layer& layer) {
  const Value x = Transpose(g.Input(layer.x), {3, 1, 2, 0});
  const Value dy = Transpose(g.Input(layer.Y()), {3, 1, 2, 0});
  return {Transpose(Conv(x, dy, std::nullopt, layer.conv.window), {3, 1, 2, 0})};
}

std::vector<double> Exact(Product product, const Layer& layer, int seed) {
  TestGraph g(seed);
  Build(g, product == WeightGradient ? WeightGradientAsConv : product, layer);
  std::map<TensorId, reference::Reals> known;
  for (size_t i = 0; i < g.inputs.size(); ++i) {
    known[g.graph.inputs[i]] = reference::Reals::Of(g.inputs[i]);
  }
  return reference::Evaluate(g.graph, known).values;
}

TEST(Winograd, AllThreeProductsStayWithinTheErrorBound) {
  const WindowAxis same{3, 1, 1, 1, 1};
  const std::vector<Layer> layers = {
      {{2, 15, 18, 19}, 21, {{same, same}}},                       // ragged tiles and vectors
      {{1, 34, 35, 16}, 16, {{WindowAxis{3}, {3, 1, 1, 3, 0}}}},   // blocks; none or much padding
      {{1, 11, 12, 70}, 67, {{same, WindowAxis{3, 1, 1, 0, 2}}}},  // several pieces and panels
  };
  for (int seed = 0; seed < std::ssize(layers); ++seed) {
    for (const Product product : {Forward, InputGradient, WeightGradient}) {
      SCOPED_TRACE(seed);
      const std::vector<double> exact = Exact(product, layers[seed], seed);
      TestGraph g(seed);
      Build(g, product, layers[seed]);
      ForEachVectorUnit([&] {
        for (const int threads : {1, 3}) {
          const WatchedBackend backend(Precision::kFloat32);
          EXPECT_LT(Distance(RunGraph(g.graph, g.inputs, threads, backend)[0], exact), kErrorBound);
          EXPECT_TRUE(threads > 1 || backend.Used("winograd"));
        }
      });
    }
  }
}

}  // namespace
}  // namespace snugfit
