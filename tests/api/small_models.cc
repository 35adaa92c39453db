#include "api/small_models.h"

#include "formats/tflite_builder.h"
#include "support/test_graph.h"

namespace snugfit {
namespace {

std::string PerceptronFile() {
  using enum fb::Builtin;
  TestGraph random;
  TfliteBuilder model;
  const auto weights = [&](const char* name, const Shape& shape) {
    return model.Constant(name, random.Draw(shape, {}));
  };
  const auto layer = [&](fb::Builtin code, const TfliteBuilder::Ints& inputs, const char* name,
                         int width) {
    const int output = model.Tensor(name, {-1, width});
    model.Operator(code, inputs, {output});
    return output;
  };
  const int x = model.Tensor("x", {-1, 6});
  int y = layer(FULLY_CONNECTED, {x, weights("w1", {8, 6}), weights("b1", {8})}, "hidden", 8);
  y = layer(MUL, {y, weights("scale", {8})}, "scaled", 8);
  y = layer(ADD, {y, weights("shift", {8})}, "shifted", 8);
  y = layer(RELU, {y}, "active", 8);
  y = layer(FULLY_CONNECTED, {y, weights("w2", {3, 8}), weights("b2", {3})}, "logits", 3);
  return model.Finish({x}, {y});
}

}  // namespace

Model Convnet() { return Model::Load("examples/fashion/sideways.tflite"); }

Model Perceptron() {
  static const std::string kFile = PerceptronFile();
  return Model::FromBytes(std::as_bytes(std::span(kFile)));
}

LabelledBatch::LabelledBatch(const Model& model, int64_t samples, uint32_t seed) {
  TestGraph random(seed);
  Shape shape = model.inputs()[0].type.shape;
  shape[0] = samples;
  x = random.Draw(shape, {});
  y = random.Draw({samples},
                  {0, static_cast<double>(model.outputs()[0].type.shape[1] - 1), DType::kInt32});
  views_ = {x.view(), y.view()};
}

TrainOptions AdamOptions(int64_t batch, RuntimeOptions runtime) {
  TrainOptions options{.optimizer = Optimizer::kAdam};
  options.batch = batch;
  options.runtime = runtime;
  return options;
}

std::map<std::string, Array> AllWeights(Trainer& trainer) {
  std::map<std::string, Array> weights;
  for (const std::string& name : trainer.TrainableNames())
    weights[name] = trainer.ReadWeights(name);
  return weights;
}

}  // namespace snugfit
