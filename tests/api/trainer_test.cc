#include <gmock/gmock.h>

#include <cmath>
#include <future>

#include "api/small_models.h"
#include "support/errors.h"
#include "support/temp_folder.h"

namespace snugfit {
namespace {

using testing::ElementsAre;

TEST(Trainer, ABufferOneElementShortIsRefusedWithBothSizes) {
  Trainer trainer(Perceptron(), AdamOptions(4));
  const LabelledBatch batch(Perceptron(), 4);
  const std::array arrays = {ArrayView{batch.x.type(), batch.x.bytes().first(92)}, batch.y.view()};
  EXPECT_TRUE(IsRejected([&] { trainer.Step(arrays); }, {"'x'", "96", "92"}));
  EXPECT_TRUE(IsRejected([&] { trainer.Step(batch.views().first(1)); }, {"2 arrays"}));
  EXPECT_TRUE(IsRejected([&] { trainer.Step(LabelledBatch(Perceptron(), 5).views()); },
                         {"5 samples", "4"}));
}

// If moments or the step count had changed, the steps after the failure would differ.
TEST(Trainer, AFailedStepLeavesWeightsAndOptimizerStateAsTheyWere) {
  const LabelledBatch good(Perceptron(), 4);
  LabelledBatch with_nan(Perceptron(), 4);
  LabelledBatch overflowing(Perceptron(), 4);
  LabelledBatch mislabelled(Perceptron(), 4);
  with_nan.x.values<float>().back() = NAN;
  std::ranges::fill(overflowing.x.values<float>().last(6), 3e38F);
  mislabelled.y.values<int32_t>().back() = 3;
  for (const int64_t micro_batch : {1, 4}) {
    const TrainOptions options = AdamOptions(4, {.threads = 2, .micro_batch = micro_batch});
    Trainer troubled(Perceptron(), options);
    Trainer untroubled(Perceptron(), options);
    const auto step_both_twice = [&] {
      for (Trainer* trainer : {&troubled, &untroubled, &troubled, &untroubled})
        trainer->Step(good.views());
    };
    step_both_twice();
    EXPECT_TRUE(
        IsRejected([&] { troubled.Step(with_nan.views()); }, {"step 3", "sample 3", "not finite"}));
    EXPECT_TRUE(FailsWith(ErrorCode::kNonFinite, [&] { troubled.Step(overflowing.views()); },
                          {"step 3", "loss is not finite"}));
    EXPECT_TRUE(IsRejected([&] { troubled.Step(mislabelled.views()); }, {"sample 3", "label 3"}));
    EXPECT_TRUE(AllWeights(troubled) == AllWeights(untroubled));
    step_both_twice();
    EXPECT_TRUE(AllWeights(troubled) == AllWeights(untroubled));
  }
}

TEST(Trainer, ABatchOfTenInPiecesIsOneStep) {
  const LabelledBatch batch(Convnet(), 10);
  const auto trainer_with = [](int64_t micro_batch, int threads) {
    TrainOptions options = AdamOptions(10, {.threads = threads, .micro_batch = micro_batch});
    options.optimizer = Optimizer::kSgd;
    options.learning_rate = 0.01;
    return Trainer(Convnet(), options);
  };
  Trainer whole = trainer_with(10, 1);
  const double loss = whole.Step(batch.views());
  for (const int threads : {1, 2, 3}) {
    Trainer split = trainer_with(4, threads);
    EXPECT_NEAR(split.Step(batch.views()), loss, 1e-5);
    for (const auto& [name, weights] : AllWeights(whole)) {
      EXPECT_THAT(split.ReadWeights(name).ToVector<float>(),
                  testing::Pointwise(testing::FloatNear(1e-6), weights.ToVector<float>()))
          << name;
    }
  }
}

TEST(Trainer, FitReportsEachStepAndStopsWhenAsked) {
  const LabelledBatch batch(Perceptron(), 10);
  TrainOptions options = AdamOptions(4);
  options.epochs = 5;
  std::vector<std::string> seen;
  const FitResult result =
      Trainer(Perceptron(), options).Fit(*batch.dataset(), [&](const Progress& p) {
        EXPECT_EQ(p.choices.steps, 15);
        seen.push_back(std::to_string(p.epoch) + ":" + std::to_string(p.samples) +
                       (p.ends_epoch ? "." : ""));
        return p.step < 4;
      });
  EXPECT_THAT(seen, ElementsAre("1:4", "1:8", "1:10.", "2:14"));
  EXPECT_EQ(result.steps, 4);
}

TEST(Trainer, EvaluationAgreesWithTheSavedFileAndDisturbsNothing) {
  const TempFolder folder;
  const LabelledBatch batch(Perceptron(), 4);
  const LabelledBatch held_out(Perceptron(), 23, /*seed=*/1);
  Trainer watched(Perceptron(), AdamOptions(4));
  Trainer unwatched(Perceptron(), AdamOptions(4));
  Metrics metrics;
  for (int step = 0; step < 3; ++step) {
    EXPECT_EQ(watched.Step(batch.views()), unwatched.Step(batch.views()));
    metrics = watched.Evaluate(*held_out.dataset());
  }
  unwatched.Save(folder.Path("tuned.tflite"));
  const Metrics saved = Evaluate(Model::Load(folder.Path("tuned.tflite")), *held_out.dataset());
  EXPECT_EQ(metrics.samples, 23);
  EXPECT_NEAR(metrics.loss, saved.loss, 1e-5);
  EXPECT_EQ(metrics.accuracy, saved.accuracy);
}

TEST(Trainer, SeparateTrainersOnOneModelAreIndependent) {
  const Model model = Convnet();
  const LabelledBatch batch(model, 3);
  const auto train = [&] {
    Trainer trainer(model, AdamOptions(3));
    for (int step = 0; step < 2; ++step) trainer.Step(batch.views());
    return AllWeights(trainer);
  };
  auto other = std::async(std::launch::async, train);
  const auto weights = train();
  EXPECT_TRUE(other.get() == weights);
}

}  // namespace
}  // namespace snugfit
