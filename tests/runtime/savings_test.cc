// Each way of saving memory must really happen.

#include <limits>
#include <utility>

#include "backends/cpu/cpu_backend.h"
#include "graph/ops/conv.h"
#include "graph/ops/elementwise.h"
#include "graph/ops/movement.h"
#include "runtime/replay.h"
#include "runtime/training_case.h"

namespace snugfit {
namespace {

constexpr int64_t kImageBytes = int64_t{8} * 8 * 16 * sizeof(float);

Value Image(TestGraph& g) { return g.Input({1, 8, 8, 16}); }

Value Tower(TestGraph& g) {
  Value x = Image(g);
  for (int layer = 0; layer < 8; ++layer) x = Clamp(SameConv(g, x, 16, 1), 0);
  return x;
}

template <class Test>
int64_t CountSteps(const Plan& plan, const Test& test) {
  return std::ranges::count_if(plan.schedule.steps, test);
}

int64_t CountStepsNamed(const Plan& plan, std::string_view part) {
  return CountSteps(plan, [&](const Step& step) { return step.task->name.contains(part); });
}

// The inputs of concatenations that need no copy.
int64_t CountPlacedParts(const Plan& plan) {
  int64_t placed = 0;
  for (const Step& step : plan.schedule.steps) {
    placed += std::ranges::count_if(step.task->parts, [&](const Part& part) {
      return AddressOf(plan, step.inputs[part.input].buffer) ==
             AddressOf(plan, step.outputs[0]) + part.offset;
    });
  }
  return placed;
}

Plan InferencePlan(const Recipe& recipe) {
  TestGraph g;
  const Value output = recipe(g);
  g.graph.outputs = {output.id()};
  Plan plan = CompileAsIs(g.graph, CpuBackend());
  EXPECT_TRUE(ReplaysSafely(plan));
  return plan;
}

TEST(Savings, ViewsAndElementwiseStepsTakeNoBytes) {
  const Plan plan = InferencePlan([](TestGraph& g) {
    const Value flat = Reshape(Unary(UnaryKind::kTanh, Image(g)), {64, 16});
    return Clamp(Unary(UnaryKind::kSigmoid, flat * flat), 0.6F);
  });
  EXPECT_EQ(plan.transient_bytes(), kImageBytes);
}

TEST(Savings, AnInputThatIsReadLaterIsNotOverwritten) {
  const Plan plan = InferencePlan([](TestGraph& g) {
    const Value x = Image(g);
    return Unary(UnaryKind::kTanh, x) * x;
  });
  EXPECT_EQ(plan.transient_bytes(), 2 * kImageBytes);
}

TEST(Savings, NestedConcatenationsAreWrittenInPlace) {
  const Plan plan = InferencePlan([](TestGraph& g) {
    const Value inner = Concat({Image(g), Image(g)}, 0);
    return Concat({Reshape(inner, {1, -1}), Reshape(Image(g), {1, -1})}, 1);
  });
  EXPECT_EQ(CountPlacedParts(plan), 4);
  EXPECT_EQ(plan.transient_bytes(), 3 * kImageBytes);
}

TEST(Savings, ConvolutionsWriteTheirChannelsIntoAConcatenation) {
  const TrainingCase inception([](TestGraph& g) {
    const Value x = Image(g);
    return Concat({SameConv(g, x, 5, 1), Clamp(SameConv(g, x, 16), 0)}, 3);
  });
  const Plan plan = inception.PlanFor({2, 2});
  EXPECT_TRUE(ReplaysSafely(plan));
  EXPECT_EQ(CountPlacedParts(plan), 2);
}

TEST(Savings, AReluKeepsOneBitForEachElement) {
  ForEachVectorUnit([] {
    const Plan plan = TrainingCase(Tower).PlanFor({1, 1});
    int masks = 0;
    for (const Buffer& buffer : plan.schedule.buffers) {
      if (plan.tensors[buffer.tensor].type.dtype != DType::kBool) continue;
      ++masks;
      // A vector's bits start on a byte, which with four lanes leaves half of it empty.
      EXPECT_EQ(buffer.bytes, kImageBytes / (buffer.layout.lanes < 8 ? 16 : 32));
    }
    EXPECT_EQ(masks, 8);
  });
}

TEST(Savings, EarlyUpdatesKeepFewGradientsAtOnce) {
  constexpr int64_t kMatrixBytes = int64_t{128} * 128 * sizeof(float);
  const TrainingCase perceptron([](TestGraph& g) {
    Value x = g.Input({1, 128});
    for (int layer = 0; layer < 8; ++layer) x = Dense(x, g.Weights({128, 128}), {});
    return x;
  });
  const Plan whole = perceptron.PlanFor({2, 2}, Planner::kBest);
  EXPECT_TRUE(ReplaysSafely(whole));
  EXPECT_LT(whole.transient_bytes(), 3 * kMatrixBytes);
  EXPECT_GE(perceptron.PlanFor({2, 1}).transient_bytes(), 8 * kMatrixBytes);
}

TEST(Savings, FrozenLayersHaveNoBackwardPassAndKeepNothing) {
  const auto head_on = [](int frozen_layers) {
    return TrainingCase([=](TestGraph& g) {
             Value x = Image(g);
             for (int layer = 0; layer < frozen_layers; ++layer)
               x = Clamp(Dense(x, g.Constant({16, 16}, {}), {}), 0);
             return Dense(x, g.Weights({2, 16}), {});
           })
        .PlanFor({1, 1}, Planner::kBest);
  };
  const Plan deep = head_on(12);
  EXPECT_EQ(CountStepsNamed(deep, "weight gradient"), 1);
  EXPECT_EQ(CountStepsNamed(deep, "input gradient"), 0);
  EXPECT_EQ(deep.transient_bytes(), head_on(2).transient_bytes());
}

TEST(Savings, EachRungOfRecomputationIsLowerAndChangesNoBit) {
  const TrainingCase tower(Tower);
  const std::vector<Plan> ladder = tower.Ladder({4, 2});
  const std::vector<double> moves = tower.Train(ladder[0]);
  for (size_t rung = 1; rung < ladder.size(); ++rung) {
    EXPECT_LE(ladder[rung].transient_lower_bound_bytes,
              ladder[rung - 1].transient_lower_bound_bytes);
    EXPECT_EQ(tower.Train(ladder[rung]), moves);
  }
  EXPECT_LT(ladder.back().transient_lower_bound_bytes,
            ladder[0].transient_lower_bound_bytes * 3 / 4);
}

TEST(Compile, MeetsEveryLimitFromTheSmallestPlanUp) {
  const TrainingCase tower(Tower);
  for (const Planner planner : {Planner::kBest, Planner::kFirstFit, Planner::kBump}) {
    CompileRequest request = tower.Request(4, /*threads=*/2);
    request.planner = planner;
    const int64_t smallest = Compile(request, 0).arena_bytes();
    const int64_t fastest = Compile(request, std::numeric_limits<int64_t>::max()).arena_bytes();
    ASSERT_LT(smallest, fastest);
    for (int64_t limit = smallest; limit <= fastest; limit += (fastest - smallest) / 4) {
      const Plan plan = Compile(request, limit);
      EXPECT_LE(plan.arena_bytes(), limit);
      EXPECT_TRUE(ReplaysSafely(plan));
    }
  }
}

TEST(Replay, NoticesAnyBufferThatIsPutOnTheWeights) {
  Plan plan = TrainingCase(Tower).PlanFor({4, 1, 2, 2});
  ASSERT_TRUE(ReplaysSafely(plan));
  for (size_t slot = 0; slot < plan.offsets.size(); ++slot) {
    if (plan.storage.slots[slot].zone != Zone::kLane) continue;
    const int64_t offset =
        std::exchange(plan.offsets[slot], -plan.persistent_bytes - plan.shared_bytes);
    EXPECT_FALSE(ReplaysSafely(plan)) << "slot " << slot;
    plan.offsets[slot] = offset;
  }
}

TEST(Replay, NoticesAResultWrittenOverAnInputThatIsStillNeeded) {
  Plan plan = InferencePlan([](TestGraph& g) {
    const Value x = Image(g);
    return Unary(UnaryKind::kTanh, x) * x;
  });
  std::ranges::fill(plan.offsets, 0);
  EXPECT_FALSE(ReplaysSafely(plan));
}

}  // namespace
}  // namespace snugfit
