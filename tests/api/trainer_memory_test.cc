#include <gtest/gtest.h>

#include "api/memory_use.h"
#include "api/small_models.h"
#include "base/arithmetic.h"
#include "support/errors.h"
#include "support/filled_arena.h"
#include "support/temp_folder.h"

namespace snugfit {
namespace {

TEST(TrainerMemory, StaleBytesOfTheCallersArenaChangeNothing) {
  const LabelledBatch batch(Convnet(), 5);
  for (const int64_t micro_batch : {2, 5}) {
    const auto train_on = [&](std::byte filling) {
      Trainer trainer(Convnet(), AdamOptions(5, {.threads = 2, .micro_batch = micro_batch}));
      FilledArena arena(trainer.arena_bytes(), filling);
      trainer.Allocate(arena.bytes());
      const int64_t persistent_bytes = trainer.DescribeMemory().persistent_bytes;
      for (int step = 0; step < 3; ++step) {
        trainer.Step(batch.views());
        arena.FillFrom(persistent_bytes, filling);
      }
      return AllWeights(trainer);
    };
    EXPECT_TRUE(train_on(kNanByte) == train_on(std::byte{0}));
  }
}

TEST(TrainerMemory, AnArenaMustBeLargeEnoughAndAligned) {
  Trainer trainer(Perceptron(), AdamOptions(4));
  const int64_t bytes = trainer.arena_bytes();
  FilledArena arena(bytes + 1);
  EXPECT_TRUE(FailsWith(ErrorCode::kOverBudget,
                        [&] { trainer.Allocate(arena.bytes().first(bytes - 1)); },
                        {std::to_string(bytes - 1), std::to_string(bytes)}));
  EXPECT_TRUE(IsRejected([&] { trainer.Allocate(arena.bytes().subspan(4)); }, {"aligned"}));
  trainer.Allocate(arena.bytes().first(bytes));
  EXPECT_GT(trainer.Step(LabelledBatch(Perceptron(), 4).views()), 0);
  EXPECT_EQ(arena.bytes()[bytes], kNanByte);
}

TEST(TrainerMemory, TheBytesAreKnownBeforeAnyAreTaken) {
  const int64_t before = ResidentBytes();
  const Trainer trainer(Convnet(), AdamOptions(1 << 16, {.memory_budget_bytes = int64_t{1} << 40,
                                                         .micro_batch = 1 << 16}));
  EXPECT_GT(trainer.arena_bytes(), 1024 * kMiB);
  EXPECT_LT(ResidentBytes() - before, 100 * kMiB);
}

TEST(TrainerMemory, ARefusalNamesTheSmallestBudgetThatWorks) {
  const auto plan_for = [](int64_t budget) {
    return Trainer(Perceptron(), AdamOptions(64, {.threads = 2, .memory_budget_bytes = budget}));
  };
  int64_t minimum = 0;
  try {
    plan_for(0);
  } catch (const BudgetError& error) {
    minimum = error.minimum_bytes();
  }
  EXPECT_EQ(plan_for(minimum).DescribeMemory().plan.budget_bytes, minimum);
  EXPECT_EQ(plan_for(2 * minimum).DescribeMemory().minimum_budget_bytes, minimum);
  EXPECT_THROW(plan_for(minimum - 1), BudgetError);
}

TEST(TrainerMemory, AnIdleTrainerGivesBackItsTransientRegion) {
  const LabelledBatch batch(Convnet(), 2);
  const TrainOptions options = AdamOptions(64, {.threads = 2, .micro_batch = 64});
  Trainer busy(Convnet(), options);
  Trainer idle(Convnet(), options);
  const int64_t transient_bytes = idle.arena_bytes() - idle.DescribeMemory().persistent_bytes;
  for (int step = 0; step < 2; ++step) {
    EXPECT_EQ(idle.Step(batch.views()), busy.Step(batch.views()));
    const int64_t before = ResidentBytes();
    idle.ReleaseTransientMemory();
    EXPECT_GT(before - ResidentBytes(), transient_bytes * 3 / 4);
  }
  EXPECT_TRUE(AllWeights(idle) == AllWeights(busy));
}

TEST(TrainerMemory, TheCounterSeesAllocations) {
  EXPECT_GT(CountAllocations([] { Convnet(); }), 0);
}

TEST(TrainerMemory, TenThousandStepsAllocateNothing) {
  TrainOptions options = AdamOptions(4, {.threads = 1});
  options.trainable = "*";
  Trainer trainer(Perceptron(), options);
  const LabelledBatch batch(Perceptron(), 4);
  const double first_loss = trainer.Step(batch.views());
  const int64_t resident = ResidentBytes();
  double loss = first_loss;
  EXPECT_EQ(CountAllocations([&] {
              for (int step = 0; step < 10'000; ++step) loss = trainer.Step(batch.views());
            }),
            0);
  EXPECT_LT(ResidentBytes() - resident, kMiB);
  EXPECT_LT(loss, first_loss / 100);
}

TEST(TrainerMemory, StepsOnAStreamedFileAllocateNothing) {
  const TempFolder folder;
  const LabelledBatch batch(Convnet(), 22);
  SaveNpz(folder.Path("data.npz"), {{"x", batch.x.view()}, {"y", batch.y.view()}});
  const std::unique_ptr<Dataset> data = OpenDataset(folder.Path("data.npz"));
  for (const int64_t micro_batch : {1, 4}) {
    const auto allocations_in = [&](int64_t steps) {
      TrainOptions options{.clip_norm = 1, .steps = steps};
      options.batch = 4;
      options.runtime = {.threads = 2, .micro_batch = micro_batch};
      Trainer trainer(Convnet(), options, data.get());
      return CountAllocations([&] { trainer.Fit(*data); });
    };
    const int64_t in_one_step = allocations_in(1);
    EXPECT_EQ(allocations_in(14), in_one_step);
  }
}

}  // namespace
}  // namespace snugfit
