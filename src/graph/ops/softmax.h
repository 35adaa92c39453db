#pragma once

#include "graph/graph.h"

// Operators that exponentiate and normalise along the last axis.

namespace snugfit {

inline constexpr int32_t kIgnoredLabel = -100;

namespace op {

struct Softmax {
  bool log = false;

  std::string Name() const { return log ? "log-softmax" : "softmax"; }
  Types Infer(const Types& inputs) const;
};

// (dy, y) -> dx.
struct SoftmaxGrad {
  Softmax softmax;

  std::string Name() const { return softmax.Name() + " gradient"; }
  Types Infer(const Types& inputs) const { return {inputs[0]}; }
};

// (logits [..., classes], int32 labels [...]) -> losses [...]. kIgnoredLabel gives 0.
struct CrossEntropy {
  std::string Name() const { return "cross-entropy"; }
  Types Infer(const Types& inputs) const;
};

// (logits, labels, the gradient of the losses) -> the gradient of the logits.
struct CrossEntropyGrad {
  std::string Name() const { return "cross-entropy gradient"; }
  Types Infer(const Types& inputs) const { return {inputs[0]}; }
};

}  // namespace op

Value Softmax(Value x, int64_t axis = -1);
Value LogSoftmax(Value x, int64_t axis = -1);

}  // namespace snugfit
