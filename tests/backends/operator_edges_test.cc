// What the operator table's moderate random data never reaches.

#include <gmock/gmock.h>

#include <bit>
#include <cfloat>
#include <cmath>

#include "graph/ops/indexing.h"
#include "graph/ops/reduce.h"
#include "graph/ops/softmax.h"
#include "graph/ops/top_k.h"
#include "support/errors.h"
#include "support/reference.h"
#include "support/test_graph.h"

namespace snugfit {
namespace {

using testing::ElementsAre;
using testing::IsNan;

// Normal floats of both signs, `stride` bit patterns apart, and the special ones.
std::vector<float> FloatsOfEverySize(uint32_t stride) {
  std::vector<float> floats = {
      0,       0.5,       1,  1.5, 2, 2.5, 3, 88.7F, 89, 0x1p23F + 1, 1 - FLT_EPSILON / 2,
      FLT_MAX, kInfinity, NAN};
  for (uint32_t bits = std::bit_cast<uint32_t>(FLT_MIN); bits < std::bit_cast<uint32_t>(FLT_MAX);
       bits += stride) {
    floats.push_back(std::bit_cast<float>(bits));
  }
  for (size_t i = floats.size(); i-- > 0;) floats.push_back(-floats[i]);
  return floats;
}

// Kernels flush denormals, so a result close to them may be zero.
bool IsAccurate(float found, double exact, double relative, double absolute = 1e-35) {
  if (std::isnan(exact)) return std::isnan(found);
  return found == static_cast<float>(exact) ||
         (std::isfinite(exact) && std::abs(found - exact) <= relative * std::abs(exact) + absolute);
}

// A far tail is the exponential of a rounded argument, and a sine's error does not vanish with it.
bool IsAccurate(UnaryKind kind, float x, float found) {
  using enum UnaryKind;
  const double exact = reference::Function(kind, x);
  if ((kind == kGelu || kind == kGeluTanh) && x < -2) return IsAccurate(found, exact, 3e-5);
  if (kind == kHardSwish && std::abs(x) > 2) return IsAccurate(found, exact, 1e-6, 3e-7);
  return IsAccurate(found, exact, 1e-6);
}

TEST(OperatorEdges, FunctionsHoldOverTheWholeRange) {
  const std::vector<float> floats = FloatsOfEverySize(0x3A2F1);
  for (int number = 0; number < static_cast<int>(UnaryKind::kNot); ++number) {
    const auto kind = static_cast<UnaryKind>(number);
    TestGraph g;
    const Value y = Unary(kind, g.Input(Array({std::ssize(floats)}, floats)));
    ForEachVectorUnit([&] {
      const std::vector<float> found = g.Run(y).ToVector<float>();
      for (size_t i = 0; i < floats.size(); ++i) {
        ASSERT_TRUE(IsAccurate(kind, floats[i], found[i]))
            << op::Unary{kind}.Name() << " of " << floats[i] << " is " << found[i] << ", not "
            << reference::Function(kind, floats[i]);
      }
    });
  }
}

TEST(OperatorEdges, BinaryOperatorsHoldOverTheWholeRange) {
  const std::vector<float> floats = FloatsOfEverySize(0x2A3F5E1);
  const int64_t count = std::ssize(floats);
  for (int number = 0; number <= static_cast<int>(BinaryKind::kLessEqual); ++number) {
    const auto kind = static_cast<BinaryKind>(number);
    TestGraph g;
    const Value column = g.Input(Array({count, 1}, floats));
    const Value y = Binary(kind, column, g.Input(Array({count}, floats)));
    ForEachVectorUnit([&] {
      const std::vector<float> found = g.Run(y).ToVector<float>();
      for (int64_t i = 0; i < count * count; ++i) {
        const float a = floats[i / count];
        const float b = floats[i % count];
        if (kind == BinaryKind::kFloorDiv && std::abs(a / b) < FLT_MIN) continue;  // flushed first
        const double exact = reference::Function(kind, a, b);
        ASSERT_TRUE(IsAccurate(found[i], exact, 3e-6))
            << op::Binary{kind}.Name() << " of " << a << " and " << b << " is " << found[i]
            << ", not " << exact;
      }
    });
  }
}

template <class T>
std::vector<T> Compute(BinaryKind kind, const std::vector<T>& a, const std::vector<T>& b) {
  TestGraph g;
  const Value left = g.Input(Array({std::ssize(a)}, a));
  return g.Run(Binary(kind, left, g.Input(Array({std::ssize(b)}, b)))).template ToVector<T>();
}

TEST(OperatorEdges, IntegersWrapAround) {
  using enum BinaryKind;
  EXPECT_THAT(Compute<int8_t>(kAdd, {127, -128}, {1, -1}), ElementsAre(-128, 127));
  EXPECT_THAT(Compute<uint8_t>(kSub, {0, 5}, {1}), ElementsAre(255, 4));
  EXPECT_THAT(Compute<int64_t>(kMul, {INT64_MAX}, {2}), ElementsAre(-2));
  EXPECT_THAT(Compute<int64_t>(kDiv, {INT64_MIN, 7}, {-1}), ElementsAre(INT64_MIN, -7));
  EXPECT_THAT(Compute<uint64_t>(kDiv, {UINT64_MAX, 7}, {UINT64_MAX}), ElementsAre(1, 0));
  EXPECT_THAT(Compute<uint64_t>(kMax, {UINT64_MAX}, {1}), ElementsAre(UINT64_MAX));
  EXPECT_THAT(Compute<int64_t>(kPow, {3, -1, -1, 2}, {39, -3, -2, -1}),
              ElementsAre(4052555153018976267, -1, 1, 0));
}

TEST(OperatorEdges, LongShiftsLeaveNoBits) {
  using enum BinaryKind;
  EXPECT_THAT(Compute<uint8_t>(kShiftLeft, {129}, {1, 8, 200}), ElementsAre(2, 0, 0));
  EXPECT_THAT(Compute<int32_t>(kShiftRight, {-8, -8, 8, 8}, {1, 99, 32, -1}),
              ElementsAre(-4, -1, 0, 0));
}

TEST(OperatorEdges, DividingAnIntegerByZeroIsAnError) {
  EXPECT_TRUE(IsRejected([] { Compute<int32_t>(BinaryKind::kFloorMod, {7}, {1, 0}); },
                         {"floor-mod", "7 by zero"}));
}

TEST(OperatorEdges, AnIndexOutOfRangeIsAnError) {
  for (const int64_t index : {int64_t{5}, int64_t{-6}, INT64_MIN}) {
    TestGraph g;
    const Value table = g.Input({5, 5});
    const Value indices = g.Input(Array({2}, std::vector<int64_t>{0, index}));
    const Value updates = g.Input({2, 5});
    for (const Value y : {Gather(table, indices, 0), GatherNd(table, indices),
                          Scatter(table, indices, updates, 0, ScatterMode::kAdd)}) {
      EXPECT_TRUE(IsRejected([&] { g.Run(y); }, {"index " + std::to_string(index), "axis of 5"}));
    }
  }
}

TEST(OperatorEdges, NanSurvivesReductionsAndWinsArgmax) {
  for (const int64_t position : {0, 17, 36}) {
    std::vector<float> row(37, 1);
    row[position] = NAN;
    TestGraph g;
    const Value x = g.Input(Array({37}, row));
    ForEachVectorUnit([&] {
      EXPECT_THAT(g.Numbers(ReduceAll(ReduceKind::kMax, x)), ElementsAre(IsNan()));
      EXPECT_THAT(g.Numbers(ReduceAll(ReduceKind::kMin, x)), ElementsAre(IsNan()));
      EXPECT_THAT(g.Numbers(Softmax(x)), testing::Each(IsNan()));
      EXPECT_THAT(g.Numbers(ArgReduce(Extreme::kLargest, x, 0, false)), ElementsAre(position));
    });
  }
}

TEST(OperatorEdges, AnEmptyReductionGivesTheIdentityOfItsType) {
  TestGraph g;
  const Value bytes = g.Input(Array::Zeros({DType::kInt8, {0}}));
  const Value bools = g.Input(Array::Zeros({DType::kBool, {0}}));
  EXPECT_THAT(g.Numbers(ReduceAll(ReduceKind::kMax, bytes)), ElementsAre(-128));
  EXPECT_THAT(g.Numbers(ReduceAll(ReduceKind::kMin, bytes)), ElementsAre(127));
  EXPECT_THAT(g.Numbers(ReduceAll(ReduceKind::kMax, bools)), ElementsAre(0));
  EXPECT_THAT(g.Numbers(ReduceAll(ReduceKind::kMin, bools)), ElementsAre(1));
}

}  // namespace
}  // namespace snugfit
