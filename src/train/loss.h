#pragma once

#include <optional>

#include "graph/graph.h"
#include "snugfit/options.h"

namespace snugfit {

// How a target relates to its output.
struct TargetForm {
  // The output's axis that labels pick from. None if the target is shaped like the output.
  std::optional<int> class_axis;
};

// See EvalOptions.
struct LossOptions {
  std::optional<Loss> loss;
  double smoothing = 0;
  std::vector<float> class_weights;
};

// A loss on one sample, as nodes of the graph.
struct LossTerm {
  Loss loss;
  Value target;  // a new input: int32 labels, or float32 values
  Value sum;     // of the terms whose mean is the loss
  int64_t terms;
  // For accuracy: [rows, classes] each, or [rows] for labels.
  Value scores;
  Value truth;
  float threshold;  // above which a score of a binary loss says yes
};

// A final softmax or sigmoid is left out and the loss taken on its logits, where it is stable.
LossTerm AddLoss(Value output, const std::string& name, TargetForm form,
                 const LossOptions& options);

Loss DefaultLoss(Value output, TargetForm form);

// What to assume with no data to look at: labels for a classifier, and else values.
TargetForm GuessTargetForm(Value output, std::optional<Loss> loss);

}  // namespace snugfit
