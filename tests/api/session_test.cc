#include <gmock/gmock.h>

#include "api/memory_use.h"
#include "api/small_models.h"
#include "support/errors.h"

namespace snugfit {
namespace {

TEST(Session, StackedSamplesGiveWhatEachGivesAlone) {
  Session session(Convnet(), {.threads = 2, .micro_batch = 2});
  const LabelledBatch batch(Convnet(), 3);
  const Array stacked = session.Run(batch.views().first(1))[0];
  ASSERT_EQ(stacked.shape(), (Shape{3, 10}));
  for (int sample = 0; sample < 3; ++sample) {
    const std::array one = {
        ArrayView::Of({1, 28, 28, 1}, batch.x.values<float>().subspan(sample * 784L, 784))};
    EXPECT_THAT(session.Run(one)[0].ToVector<float>(),
                testing::Pointwise(testing::FloatNear(1e-5),
                                   stacked.values<float>().subspan(sample * 10L, 10)));
  }
}

TEST(Session, ShapesThatWereSeenBeforeAllocateNothing) {
  Session session(Convnet(), {.threads = 2});
  const LabelledBatch one(Convnet(), 1);
  const LabelledBatch two(Convnet(), 2);
  const auto run_both = [&] {
    session.Run(one.views().first(1));
    session.Run(two.views().first(1));
  };
  run_both();
  EXPECT_EQ(CountAllocations(run_both), 0);
}

TEST(Session, ResultsSurviveReleasedMemoryAndDroppedPlans) {
  for (const std::optional<int64_t> budget : {std::optional<int64_t>(), {int64_t{1} << 24}}) {
    Session session(Perceptron(), {.threads = 1, .memory_budget_bytes = budget});
    const LabelledBatch batch(Perceptron(), 1);
    const std::vector<Array> expected = session.Run(batch.views().first(1));
    for (const int64_t other_shapes : {0, 2, 20}) {
      for (int64_t i = 0; i < other_shapes; ++i)
        session.Run(LabelledBatch(Perceptron(), 2 + i).views().first(1));
      session.ReleaseTransientMemory();
      EXPECT_EQ(session.Run(batch.views().first(1)), expected);
    }
  }
}

TEST(Session, WrongInputsAreRefusedWithWhatWasNeeded) {
  Session session(Perceptron());
  const auto run = [&](const ArrayView& input) {
    return [&session, input] { session.Run({&input, 1}); };
  };
  const Array zeros = Array::Zeros({DType::kFloat32, {1, 6}});
  EXPECT_TRUE(IsRejected(run({zeros.type(), zeros.bytes().first(20)}), {"24", "20"}));
  EXPECT_TRUE(IsRejected(run({{DType::kFloat32, {2, 3}}, zeros.bytes()}), {"[-1, 6]", "[2, 3]"}));
  EXPECT_TRUE(IsRejected(run({{DType::kInt32, {1, 6}}, zeros.bytes()}), {"float32", "int32"}));
  EXPECT_TRUE(IsRejected([&] { session.Run({}); }, {"0 inputs", "'x'"}));
}

}  // namespace
}  // namespace snugfit
