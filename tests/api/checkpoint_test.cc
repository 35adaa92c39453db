#include "api/small_models.h"
#include "support/errors.h"
#include "support/temp_folder.h"

namespace snugfit {
namespace {

class Checkpoint : public testing::Test {
 protected:
  static Trainer MakeTrainer() {
    TrainOptions options;
    options.batch = 4;
    options.steps = 20;
    return {Perceptron(), options};
  }

  const TempFolder folder_;
  const std::string path_ = folder_.Path("checkpoint");
  const LabelledBatch samples_{Perceptron(), 10};
  const std::unique_ptr<Dataset> data_ = samples_.dataset();
};

TEST_F(Checkpoint, OneFitContinuesTheRunAndTheNextStartsAnother) {
  Trainer unbroken = MakeTrainer();
  const FitResult expected = unbroken.Fit(*data_, [&](const Progress& progress) {
    if (progress.step == 10) unbroken.SaveCheckpoint(path_);
    return true;
  });
  Trainer resumed = MakeTrainer();
  EXPECT_EQ(resumed.LoadCheckpoint(path_).steps, 10);
  const FitResult result = resumed.Fit(*data_);
  EXPECT_EQ(result.samples, expected.samples);
  EXPECT_EQ(result.first_loss, expected.first_loss);
  EXPECT_EQ(result.epoch_losses, expected.epoch_losses);
  EXPECT_TRUE(AllWeights(resumed) == AllWeights(unbroken));
  EXPECT_EQ(resumed.Fit(*data_, [](const Progress&) { return false; }).steps, 1);
}

TEST_F(Checkpoint, SingleStepsResumeToo) {
  const LabelledBatch batch(Perceptron(), 4);
  Trainer unbroken = MakeTrainer();
  unbroken.Step(batch.views());
  unbroken.SaveCheckpoint(path_);
  Trainer resumed = MakeTrainer();
  resumed.LoadCheckpoint(path_);
  EXPECT_EQ(resumed.Step(batch.views()), unbroken.Step(batch.views()));
  EXPECT_TRUE(AllWeights(resumed) == AllWeights(unbroken));
}

TEST_F(Checkpoint, DamageToTheLastTensorChangesNoWeight) {
  Trainer trained = MakeTrainer();
  trained.Fit(*data_);
  trained.SaveCheckpoint(path_);
  std::string content = folder_.Read("checkpoint");
  content[content.size() - 5] ^= 1;
  Trainer fresh = MakeTrainer();
  const auto before = AllWeights(fresh);
  EXPECT_TRUE(IsRejected([&] { fresh.LoadCheckpoint(folder_.Write("damaged", content)); },
                         {"damaged", "checksum"}));
  EXPECT_TRUE(AllWeights(fresh) == before);
}

}  // namespace
}  // namespace snugfit
