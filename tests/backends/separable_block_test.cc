#include <gtest/gtest.h>

#include "graph/ops/conv.h"
#include "graph/ops/elementwise.h"
#include "support/test_graph.h"

namespace snugfit {
namespace {

// Gives each layer's result. The depthwise one has an image large enough to go in bands.
Values RandomSeparableBlock(TestGraph& g) {
  const auto layer = [&](Value x, int64_t outputs, const Window& window, int64_t groups) {
    const Value weights = g.Weights({outputs, window[0].size, window[1].size, x.dim(-1) / groups});
    Value y = Conv(x, weights, g.Weights({outputs}), window, groups);
    if (y.shape() == x.shape() && g.Flip()) y = y + g.Input(y.shape());
    return g.Flip() ? Clamp(y, 0, 2) : y;
  };
  const int64_t channels = g.Flip() ? 32 : 35;
  const bool has_first = g.Between(0, 3) > 0;
  const int64_t stride = has_first && g.Flip() ? 2 : 1;
  const Value x = g.Input({g.Between(1, 2), stride * g.Between(100, 110), stride * 42,
                           has_first ? g.Between(3, 5) : channels});
  const WindowAxis stem{3, 2, 1, 1, 1};
  Values results = {x};
  if (has_first) results = {layer(x, channels, stride == 2 ? Window{stem, stem} : Window{}, 1)};
  const WindowAxis down{g.Between(2, 5), g.Between(1, 3), g.Between(1, 2), g.Between(0, 3), 1};
  const WindowAxis same{3, 1, 1, 1, 1};
  results.push_back(layer(results.back(), channels, {g.Flip() ? same : down, same}, channels));
  if (has_first && g.Between(0, 3) == 0) return results;
  const Value y = layer(results.back(), x.dim(-1), {}, 1);
  results.push_back(y.shape() == x.shape() ? y + x : y);
  return results;
}

TEST(SeparableBlock, OneStepGivesTheBitsOfItsLayersRunApart) {
  for (uint32_t seed = 0; seed < 10; ++seed) {
    SCOPED_TRACE(seed);
    TestGraph g(seed);
    const Values results = RandomSeparableBlock(g);
    Graph apart = g.graph;
    for (const Value& result : results) apart.outputs.push_back(result.id());
    g.graph.outputs = {results.back().id()};
    const auto convolutions = [](const Graph& graph) {
      return std::ranges::count_if(CpuBackend().Lower(graph, {}).steps,
                                   [](const Step& step) { return step.task->flops > 0; });
    };
    EXPECT_EQ(convolutions(g.graph), 1);
    EXPECT_GT(convolutions(apart), 1);
    ForEachVectorUnit([&] {
      const Array expected = RunGraph(apart, g.inputs).back();
      for (const int threads : {1, 3}) {
        EXPECT_TRUE(
            std::ranges::equal(RunGraph(g.graph, g.inputs, threads)[0].bytes(), expected.bytes()));
      }
    });
  }
}

}  // namespace
}  // namespace snugfit
