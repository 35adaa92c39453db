#include <gmock/gmock.h>

#include "graph/ops/elementwise.h"
#include "graph/ops/movement.h"
#include "graph/ops/pool.h"
#include "graph/ops/reduce.h"
#include "graph/ops/resample.h"
#include "graph/ops/softmax.h"
#include "passes/spelt_out.h"

namespace snugfit {
namespace {

constexpr Window k3x3 = {{{3, 1, 1, 1, 1}, {3, 1, 1, 1, 1}}};

// A channels-first feature map. With one input channel, nothing is transposed on the way in.
Value Features(TestGraph& g) { return ChannelsFirstConv(g, g.Input({1, 1, 4, 5}), 6, k3x3); }

// Likewise on the way out.
Value OneChannel(TestGraph& g, Value x) { return ChannelsFirstConv(g, x, 1); }

TEST(Layout, LeavesTransposesOnlyAtTheEnds) {
  EXPECT_EQ(Simplified([](TestGraph& g) {
              const Value x = Clamp(ChannelsFirstConv(g, g.Input({2, 3, 4, 5}), 6, k3x3), 0);
              const Value normed = ChannelsFirstConv(g, x, 6, k3x3) * g.Weights({6, 1, 1});
              return ChannelsFirstConv(g, Clamp(normed + x, 0), 7);
            }),
            "transpose, conv, relu, conv, mul, add, relu, conv, transpose");
}

TEST(Layout, GoesThroughSqueezeAndExcitation) {
  EXPECT_EQ(Simplified([](TestGraph& g) {
              const Value x = Clamp(Features(g), 0);
              const Value pooled = Reduce(ReduceKind::kMean, x, {2, 3}, true);
              return OneChannel(g, x * Unary(UnaryKind::kSigmoid, ChannelsFirstConv(g, pooled, 6)));
            }),
            "conv, relu, mean, conv, sigmoid, mul, conv");
}

TEST(Layout, NeighbouringStretchesAgree) {
  EXPECT_EQ(Simplified([](TestGraph& g) {
              const Value channels_last = MoveAxis(Clamp(Features(g), 0), 1, -1);
              return Pool(PoolKind::kAverage, channels_last, {{{4}, {5}}});
            }),
            "conv, relu, mean");
}

TEST(Layout, GoesThroughADecoder) {
  EXPECT_EQ(Simplified([](TestGraph& g) {
              const Value skip = Features(g);
              const Value small = Slice(skip, 3, {0, 3, 2});
              const Value up = PadFromEdges(Pad(small, {0, 1, 0, 0}, {0, 0, 0, 0}), {0, 0, 0, 1},
                                            {0, 0, 0, 1}, EdgeMode::kReflect);
              return OneChannel(g, Softmax(Concat({up, skip}, 1), 1));
            }),
            "conv, slice, pad, resample, concat, softmax, conv");
}

TEST(Layout, GoesThroughTheReshapesOfOneDimensionalConvolutions) {
  EXPECT_EQ(Simplified([](TestGraph& g) {
              const auto conv = [&](Value x, int64_t outputs) {
                const Value y =
                    ChannelsFirstConv(g, Reshape(x, {2, x.dim(1), 1, 7}), outputs, {{{}, k3x3[1]}});
                return Reshape(y, {2, outputs, 7});
              };
              const Value x = Clamp(conv(g.Input({2, 1, 7}), 4), 0);
              return conv(Clamp(conv(x, 4), 0) + x, 1);
            }),
            "conv, relu, conv, relu, add, conv");
}

TEST(Layout, AChannelShuffleIsOneTranspose) {
  EXPECT_EQ(Simplified([](TestGraph& g) {
              const Value groups = Reshape(Clamp(Features(g), 0), {1, 2, 3, 4, 5});
              return OneChannel(g, Reshape(MoveAxis(groups, 1, 2), {1, 6, 4, 5}));
            }),
            "conv, relu, transpose, conv");
}

TEST(Layout, NeverMovesATransposeToALargerTensor) {
  EXPECT_EQ(Simplified([](TestGraph& g) {
              const Value x = Features(g);
              return Concat({x, x, x}, 2);
            }),
            "conv, transpose, concat");
}

TEST(Layout, LetsANormOverChannelsBeRecognised) {
  EXPECT_EQ(
      Simplified([](TestGraph& g) { return OneChannel(g, SpeltOutLayerNorm(g, Features(g), 1)); }),
      "conv, layer norm, conv");
}

}  // namespace
}  // namespace snugfit
