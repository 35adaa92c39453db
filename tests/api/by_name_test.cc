#include <gmock/gmock.h>

#include <cmath>

#include "api/small_models.h"
#include "support/errors.h"

namespace snugfit {
namespace {

using testing::FloatNear;
using testing::Pointwise;

TrainOptions KeepingGradients(int64_t micro_batch) {
  TrainOptions options = AdamOptions(6, {.threads = 2, .micro_batch = micro_batch});
  options.keep_gradients = true;
  options.clip_norm = 0.5;
  return options;
}

TEST(ByName, WrittenWeightsAreTheOnesThatTrain) {
  const LabelledBatch batch(Convnet(), 4);
  Trainer source(Convnet(), AdamOptions(4));
  source.Step(batch.views());
  Trainer target(Convnet(), AdamOptions(4));
  for (const auto& [name, weights] : AllWeights(source)) {
    target.WriteWeights(name, weights.Cast(DType::kFloat64).view());
  }
  EXPECT_EQ(AllWeights(target), AllWeights(source));
  EXPECT_EQ(target.Step(batch.views()), source.Step(batch.views()));
}

TEST(ByName, BadValuesChangeNothing) {
  Trainer trainer(Perceptron(), AdamOptions(4));
  const auto before = AllWeights(trainer);
  const std::string name = trainer.TrainableNames()[0];
  Array spoilt = before.at(name);
  spoilt.values<float>().front() = 1;
  spoilt.values<float>().back() = NAN;
  const Array small = Array::Zeros({DType::kFloat32, {1}});
  EXPECT_TRUE(IsRejected([&] { trainer.WriteWeights(name, spoilt.view()); }, {"not finite"}));
  EXPECT_TRUE(IsRejected([&] { trainer.WriteWeights(name, small.view()); }, {"are [1]"}));
  EXPECT_TRUE(IsRejected([&] { trainer.WriteWeights("no", small.view()); }, {"named 'no'"}));
  EXPECT_TRUE(IsRejected([&] { trainer.ReadGradients(name); }, {"keep_gradients"}));
  EXPECT_EQ(AllWeights(trainer), before);
}

TEST(ByName, GradientsAgreeWithFiniteDifferences) {
  constexpr float kNudge = 1e-3F;
  const LabelledBatch batch(Perceptron(), 6);
  Trainer trainer(Perceptron(), KeepingGradients(2));
  for (auto& [name, weights] : AllWeights(trainer)) {
    trainer.ComputeGradients(batch.views());
    const std::vector<float> gradients = trainer.ReadGradients(name).ToVector<float>();
    for (size_t i = 0; i < gradients.size(); ++i) {
      std::array<double, 2> losses{};
      for (const int side : {0, 1}) {
        Array nudged = weights;
        nudged.values<float>()[i] += side == 0 ? -kNudge : kNudge;
        trainer.WriteWeights(name, nudged.view());
        losses[side] = trainer.ComputeGradients(batch.views());
      }
      EXPECT_NEAR(gradients[i], (losses[1] - losses[0]) / (2 * kNudge), 2e-3) << name << " " << i;
    }
    trainer.WriteWeights(name, weights.view());
  }
}

TEST(ByName, GradientsFromOneTrainerMakeTheSameStepInAnother) {
  const LabelledBatch batch(Convnet(), 6);
  for (const int64_t micro_batch : {2, 6}) {
    TrainOptions plain = KeepingGradients(micro_batch);
    plain.keep_gradients = false;
    Trainer whole(Convnet(), plain);
    Trainer computes(Convnet(), KeepingGradients(micro_batch));
    Trainer applies(Convnet(), KeepingGradients(micro_batch));
    for (int step = 0; step < 2; ++step) {
      whole.Step(batch.views());
      const auto before = AllWeights(computes);
      computes.ComputeGradients(batch.views());
      EXPECT_EQ(AllWeights(computes), before);
      for (const std::string& name : computes.TrainableNames()) {
        applies.WriteGradients(name, computes.ReadGradients(name).view());
      }
      computes.ApplyGradients();
      applies.ApplyGradients();
    }
    EXPECT_EQ(AllWeights(applies), AllWeights(computes));
    for (const auto& [name, weights] : AllWeights(whole)) {
      EXPECT_THAT(applies.ReadWeights(name).ToVector<float>(),
                  Pointwise(FloatNear(1e-5), weights.ToVector<float>()));
    }
  }
}

}  // namespace
}  // namespace snugfit
