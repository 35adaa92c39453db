#include <gtest/gtest.h>

#include "api/memory_use.h"
#include "api/small_models.h"
#include "formats/tflite_builder.h"
#include "support/errors.h"
#include "support/filled_arena.h"
#include "support/temp_folder.h"
#include "support/test_graph.h"

namespace snugfit {
namespace {

// Two int8 dense layers, from [1, 6] to 3 logits.
std::string Int8PerceptronFile() {
  TestGraph random;
  TfliteBuilder model;
  const auto layer = [&](int x, float x_scale, const std::string& name, int inputs, int outputs) {
    const int integers = model.Buffer(random.Draw({outputs, inputs}, {-127, 127, DType::kInt8}));
    const int weights = model.Quantized(name + "/w", {outputs, inputs}, 0.004F, integers);
    const int zeros = model.Buffer(Array::Zeros({DType::kInt32, {outputs}}));
    const int bias =
        model.Quantized(name + "/b", {outputs}, x_scale * 0.004F, zeros, fb::TensorType::INT32);
    const int y = model.Quantized(name, {1, outputs}, 0.031F);
    model.Operator(fb::Builtin::FULLY_CONNECTED, {x, weights, bias}, {y});
    return y;
  };
  const int x = model.Quantized("x", {1, 6}, 0.011F);
  return model.Finish({x}, {layer(layer(x, 0.011F, "hidden", 6, 8), 0.031F, "logits", 8, 3)});
}

class QuantizedTrainer : public testing::Test {
 protected:
  std::string Saved(Trainer& trainer) const {
    trainer.Save(path_);
    return folder_.Read("tuned.tflite");
  }

  const std::string file_ = Int8PerceptronFile();
  const Model model_ = Model::FromBytes(std::as_bytes(std::span(file_)));
  const LabelledBatch batch_{model_, 8};
  const TempFolder folder_;
  const std::string path_ = folder_.Path("tuned.tflite");
};

TEST_F(QuantizedTrainer, StepsGiveTheSamplesToCalibrateOn) {
  Trainer trainer(model_, AdamOptions(8));
  trainer.SetLearningRate(0.02);
  const double first_loss = trainer.Step(batch_.views());
  EXPECT_EQ(CountAllocations([&] {
              for (int step = 0; step < 60; ++step) trainer.Step(batch_.views());
            }),
            0);
  trainer.Save(path_);
  const double loss = Evaluate(Model::Load(path_), *batch_.dataset()).loss;
  EXPECT_LT(loss, first_loss / 2);
  EXPECT_NEAR(loss, trainer.Evaluate(*batch_.dataset()).loss, 0.02);
}

TEST_F(QuantizedTrainer, SavingLeavesTrainingAsItWas) {
  TrainOptions options = AdamOptions(8);
  options.keep_gradients = true;
  Trainer undisturbed(model_, options);
  Trainer trainer(model_, options);
  FilledArena arena(trainer.arena_bytes());
  trainer.Allocate(arena.bytes());
  for (int step = 0; step < 3; ++step) {
    undisturbed.Step(batch_.views());
    trainer.ComputeGradients(batch_.views());
    trainer.Save(path_);
    trainer.ApplyGradients();
  }
  EXPECT_TRUE(AllWeights(trainer) == AllWeights(undisturbed));
}

TEST_F(QuantizedTrainer, WeightsThatWereOnlyWrittenNeedSamples) {
  Trainer trained(model_, AdamOptions(8));
  trained.Step(batch_.views());
  Trainer trainer(model_, AdamOptions(8));
  EXPECT_EQ(Saved(trainer), file_);
  for (const auto& [name, weights] : AllWeights(trained))
    trainer.WriteWeights(name, weights.view());
  EXPECT_TRUE(IsRejected([&] { trainer.Save(path_); }, {"Calibrate()"}));
  trainer.Calibrate(*batch_.dataset());
  EXPECT_EQ(Saved(trainer), Saved(trained));
  EXPECT_NE(Saved(trainer), file_);
}

}  // namespace
}  // namespace snugfit
