// Builders that compose several nodes, against results worked out by hand.

#include <gmock/gmock.h>

#include <numeric>

#include "graph/ops/conv.h"
#include "graph/ops/elementwise.h"
#include "graph/ops/indexing.h"
#include "graph/ops/matmul.h"
#include "graph/ops/movement.h"
#include "graph/ops/normalize.h"
#include "graph/ops/reduce.h"
#include "graph/ops/resample.h"
#include "graph/ops/top_k.h"
#include "support/errors.h"
#include "support/test_graph.h"

namespace snugfit {
namespace {

class Builders : public testing::Test {
 protected:
  // 0, 1, 2...
  Value Counting(const Shape& shape, DType dtype = DType::kFloat32) {
    std::vector<int> values(ElementCount(shape));
    std::iota(values.begin(), values.end(), 0);
    return Cast(Integers(shape, values), dtype);
  }
  Value Integers(const Shape& shape, const std::vector<int>& values) {
    return g_.Input(Array(shape, values));
  }

  testing::AssertionResult Holds(Value value, const Shape& shape,
                                 const std::vector<double>& expected) {
    const std::vector<double> found = g_.Numbers(value);
    if (value.shape() == shape && found == expected) return testing::AssertionSuccess();
    return testing::AssertionFailure()
           << ToString(value.shape()) << " " << testing::PrintToString(found);
  }

  TestGraph g_;
};

TEST_F(Builders, MatMulDropsTheAxisOfAVector) {
  const Value matrix = Counting({2, 3});
  EXPECT_TRUE(Holds(MatMul(matrix, Counting({3})), {2}, {5, 14}));
  EXPECT_TRUE(Holds(MatMul(Counting({2}), matrix), {3}, {3, 4, 5}));
  EXPECT_TRUE(Holds(MatMul(Counting({3}), Counting({3})), {}, {5}));
  EXPECT_TRUE(Holds(MatMul(Counting({2}), Counting({2, 2, 1})), {2, 1}, {1, 3}));
}

TEST_F(Builders, ADepthMultiplierKeepsEachChannelsOutputsTogether) {
  const Value pixel = Counting({1, 1, 2}) + 1;
  EXPECT_TRUE(
      Holds(Conv(pixel, Counting({4, 1, 1, 1}), std::nullopt, {}, 2), {1, 1, 4}, {0, 1, 4, 6}));
}

TEST_F(Builders, ReduceTakesAxesThatAreNotNeighbours) {
  EXPECT_TRUE(Holds(Reduce(ReduceKind::kSum, Counting({2, 2, 2}), {-1, 0}, false), {2}, {10, 18}));
  // Rounded once: the means of the pairs would give 0.
  EXPECT_TRUE(
      Holds(Reduce(ReduceKind::kMean, Integers({2, 2, 2}, {0, 1, 0, 0, 0, 3, 0, 0}), {0, 2}, true),
            {1, 2, 1}, {1, 0}));
}

TEST_F(Builders, ArgReduceTakesTheFirstOrTheLastOfEquals) {
  const Value x = Integers({3, 2}, {7, 1, 2, 1, 7, 3});
  EXPECT_TRUE(Holds(ArgReduce(Extreme::kLargest, x, 0, false), {2}, {0, 2}));
  EXPECT_TRUE(
      Holds(ArgReduce(Extreme::kSmallest, x, 0, true, /*last_of_equals=*/true), {1, 2}, {1, 1}));
  EXPECT_TRUE(Holds(TopK(Extreme::kLargest, x, 2, 0).values, {2, 2}, {7, 3, 7, 1}));
}

TEST_F(Builders, ElementIndicesMayCoverOnlyPartOfATensor) {
  const Value x = Counting({3, 3});
  const Value indices = Integers({2, 2}, {2, 0, 1, -1});
  EXPECT_TRUE(Holds(GatherElements(x, indices, 0), {2, 2}, {6, 1, 3, 7}));
  EXPECT_TRUE(Holds(ScatterElements(x, indices, Counting({2, 2}) + 10, 0, ScatterMode::kReplace),
                    {3, 3}, {0, 11, 2, 12, 4, 5, 10, 13, 8}));
}

TEST_F(Builders, CoordinatesAddressSlices) {
  const Value x = Counting({2, 2, 2});
  const Value coordinates = Integers({2, 2}, {1, 0, -2, -1});
  EXPECT_TRUE(Holds(GatherNd(x, coordinates), {2, 2}, {4, 5, 2, 3}));
  EXPECT_TRUE(Holds(GatherNd(x, coordinates, 1), {2}, {2, 5}));
  EXPECT_TRUE(Holds(ScatterNd(x, coordinates, Counting({2, 2}), ScatterMode::kAdd), {2, 2, 2},
                    {0, 1, 4, 6, 4, 6, 6, 7}));
}

TEST_F(Builders, PadsFromEdgesAsNumPyDoes) {
  for (const DType dtype : {DType::kFloat32, DType::kUint8}) {
    const auto padded = [&](EdgeMode mode) {
      return PadFromEdges(Counting({3}, dtype), {4}, {1}, mode);
    };
    EXPECT_TRUE(Holds(padded(EdgeMode::kRepeat), {8}, {0, 0, 0, 0, 0, 1, 2, 2}));
    EXPECT_TRUE(Holds(padded(EdgeMode::kReflect), {8}, {0, 1, 2, 1, 0, 1, 2, 1}));
    EXPECT_TRUE(Holds(padded(EdgeMode::kSymmetric), {8}, {2, 2, 1, 0, 0, 1, 2, 2}));
    EXPECT_TRUE(Holds(padded(EdgeMode::kWrap), {8}, {2, 0, 1, 2, 0, 1, 2, 0}));
  }
  EXPECT_TRUE(Holds(PadFromEdges(Counting({4}), {-1}, {1}, EdgeMode::kWrap), {4}, {1, 2, 3, 1}));
}

TEST_F(Builders, NormalizeSpansSeveralAxesAndTakesAnyScale) {
  const Value x = Cast(Integers({1, 2, 2}, {1, 5, 5, 1}), DType::kFloat32);
  const Value shift = Counting({2, 2});
  EXPECT_TRUE(Holds(Normalize(NormKind::kLayer, x, 0, shift, shift, 1), {1, 2, 2}, {0, 2, 4, 0}));
  EXPECT_TRUE(Holds(Normalize(NormKind::kLayer, x, 0, Counting({2, 1}), shift, 1), {1, 2, 2},
                    {0, 1, 3, 2}));
}

TEST_F(Builders, RefuseOperandsThatDoNotFit) {
  const Value x = Counting({2, 3});
  const Value indices = Integers({3}, {0, 0, 0});
  EXPECT_TRUE(IsRejected([&] { MatMul(x, x); }, {"matmul", "3 columns", "2 rows"}));
  EXPECT_TRUE(
      IsRejected([&] { (void)(x + Counting({2})); }, {"add", "[2, 3]", "do not broadcast"}));
  EXPECT_TRUE(
      IsRejected([&] { (void)(x * indices); }, {"float32[2, 3]", "int32", "one element type"}));
  EXPECT_TRUE(IsRejected([&] { Unary(UnaryKind::kExp, indices); }, {"exp", "not int32[3]"}));
  EXPECT_TRUE(IsRejected([&] { (void)-Cast(x, DType::kFloat16); }, {"neg", "not float16"}));
  EXPECT_TRUE(IsRejected([&] { Select(x, x, x); }, {"the condition", "bool"}));
  EXPECT_TRUE(IsRejected([&] { Gather(x, x, 0); }, {"integers", "float32"}));
  EXPECT_TRUE(IsRejected([&] { Gather(x, indices, 1, 1); }, {"[2, 3]", "[3]", "first 1 axes"}));
  EXPECT_TRUE(IsRejected([&] { GatherNd(x, indices); }, {"coordinates [3]", "[2, 3]"}));
  EXPECT_TRUE(
      IsRejected([&] { Scatter(x, indices, x, 0, ScatterMode::kAdd); }, {"updates", "[3, 3]"}));
  EXPECT_TRUE(IsRejected([&] { TopK(Extreme::kLargest, x, 4); }, {"4 elements", "from 3"}));
  EXPECT_TRUE(IsRejected([&] { PadFromEdges(x, {0, 0}, {0, INT32_MAX}, EdgeMode::kWrap); },
                         {"limit is 2^24"}));
}

}  // namespace
}  // namespace snugfit
