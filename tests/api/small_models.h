#pragma once

#include <map>

#include "snugfit/snugfit.h"

namespace snugfit {

// Convolutions and max pools from [1, 28, 28, 1] to 10 classes.
Model Convnet();
// A dense layer, a batch norm's scale and shift, a ReLU and a dense layer, from [N, 6] to 3 logits.
Model Perceptron();

// Seeded samples with labels.
class LabelledBatch {
 public:
  LabelledBatch(const Model& model, int64_t samples, uint32_t seed = 0);
  LabelledBatch(const LabelledBatch&) = delete;

  std::span<const ArrayView> views() const { return views_; }
  std::unique_ptr<Dataset> dataset() const {
    return MakeDataset({{"x", x.view()}, {"y", y.view()}});
  }

  Array x;
  Array y;

 private:
  std::vector<ArrayView> views_;
};

TrainOptions AdamOptions(int64_t batch, RuntimeOptions runtime = {.threads = 2});
std::map<std::string, Array> AllWeights(Trainer& trainer);

}  // namespace snugfit
