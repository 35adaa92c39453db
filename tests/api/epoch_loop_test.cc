#include <gmock/gmock.h>

#include <atomic>

#include "api/curves.h"
#include "api/small_models.h"
#include "support/temp_folder.h"

namespace snugfit {
namespace {

// Counts the samples of "x" that are read, and may pretend to augment them.
class Watched final : public Dataset {
 public:
  Watched(const LabelledBatch& batch, bool augments)
      : data_(batch.dataset()), augments_(augments) {}

  const std::vector<Column>& columns() const override { return data_->columns(); }
  bool augments() const override { return augments_; }
  void Read(int column, int64_t first, int64_t count, DType dtype, void* target) const override {
    if (columns()[column].name == "x" && ++reads == cancels_at) cancelled->Cancel();
    data_->Read(column, first, count, dtype, target);
  }

  mutable std::atomic<int64_t> reads = 0;
  int64_t cancels_at = -1;
  Trainer* cancelled = nullptr;

 private:
  std::unique_ptr<Dataset> data_;
  bool augments_;
};

// Random labels are learnt by heart, so validation on others soon gets worse.
TrainOptions Overfitting() {
  TrainOptions options = AdamOptions(8);
  options.learning_rate = 0.05;
  options.epochs = 100;
  options.loss = Loss::kMeanSquaredError;
  return options;
}

TEST(EpochLoop, AFrozenFrontRunsOnceForEachSampleWithTheSameResult) {
  const LabelledBatch batch(Convnet(), 20);
  TrainOptions options = AdamOptions(8, {.threads = 2, .micro_batch = 2});
  options.trainable = "head";
  options.epochs = 4;
  options.validation_split = 0.2;
  const auto fit = [&](bool augments) {
    const Watched data(batch, augments);
    Trainer trainer(Convnet(), options);
    trainer.Fit(data);
    return std::pair(AllWeights(trainer), data.reads.load());
  };
  const auto [weights, reads] = fit(false);
  EXPECT_EQ(reads, 20);
  EXPECT_EQ(fit(true), std::pair(weights, int64_t{4 * 20 + 4}));

  // With no memory to spare, the cache is on disk.
  options.runtime.memory_budget_bytes =
      Trainer(Convnet(), options).DescribeMemory().plan.budget_bytes;
  EXPECT_EQ(fit(false), std::pair(weights, reads));
}

TEST(EpochLoop, EndsOnTheBestWeightsAndStopsWhenPatienceRunsOut) {
  const LabelledBatch batch(Perceptron(), 2000);
  const LabelledBatch few(Perceptron(), 16, /*seed=*/1);
  TrainOptions options = Overfitting();
  options.patience = 12;
  Trainer trainer(Perceptron(), options, few.dataset().get());
  const FitResult result = trainer.Fit(*few.dataset(), *batch.dataset());
  const CurvePoint best =
      std::ranges::max(result.validation_curve, {}, [](const CurvePoint& point) {
        return std::pair(*point.metrics.accuracy, -point.metrics.loss);
      });
  EXPECT_EQ(result.kept_step, best.step);
  EXPECT_EQ(result.steps, best.step + 12 * 2);
  EXPECT_EQ(result.after->loss, best.metrics.loss);
  EXPECT_EQ(trainer.Evaluate(*batch.dataset()).loss, best.metrics.loss);
}

TEST(EpochLoop, ARunCancelledAnywhereResumesToTheSameEnd) {
  const TempFolder folder;
  const LabelledBatch batch(Perceptron(), 120);
  TrainOptions options = Overfitting();
  options.optimizer.reset();
  options.learning_rate.reset();
  options.epochs = 12;
  Watched data(batch, false);
  Trainer unbroken(Perceptron(), options, &data);
  const FitResult expected = unbroken.Fit(data);
  EXPECT_EQ(expected.choices.validation_samples, 12);
  const int64_t all_reads = data.reads;
  for (int64_t reads = 5; reads < all_reads - 20; reads += 37) {
    Trainer first(Perceptron(), options, &data);
    data.reads = 0;
    data.cancels_at = reads;
    data.cancelled = &first;
    EXPECT_FALSE(first.Fit(data).finished) << reads;
    first.SaveCheckpoint(folder.Path("run"));
    Trainer second(Perceptron(), options, &data);
    second.LoadCheckpoint(folder.Path("run"));
    const FitResult result = second.Fit(data);
    EXPECT_EQ(result.epoch_losses, expected.epoch_losses) << reads;
    EXPECT_EQ(result.validation_curve.size(), expected.validation_curve.size()) << reads;
    ASSERT_EQ(AllWeights(second), AllWeights(unbroken)) << reads;
  }
}

TEST(Curves, ALongRunIsThinnedToMeansOfEqualStretches) {
  std::vector<CurvePoint> curve;
  for (int64_t step = 1; step <= 1002; ++step)
    AddBatch(curve, {step, {2, static_cast<double>(step)}});
  ASSERT_EQ(curve.size(), 251);
  EXPECT_EQ(curve[1].step, 8);
  EXPECT_DOUBLE_EQ(curve[1].metrics.loss, 6.5);
  EXPECT_DOUBLE_EQ(curve[249].metrics.loss, 998.5);
  EXPECT_DOUBLE_EQ(curve[250].metrics.loss, 1001.5);
}

}  // namespace
}  // namespace snugfit
