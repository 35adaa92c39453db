#pragma once

#include "graph/graph.h"
#include "graph/ops/window.h"

namespace snugfit {
namespace op {

// (x [..., H, W, C], weights [O, KH, KW, C / groups], bias [O] if any) -> [..., H', W', O].
// With weights [O, C] it is a dense layer: [..., C] -> [..., O].
struct Conv {
  Window window;
  int64_t groups = 1;
  bool dense = false;

  std::string Name() const;
  Types Infer(const Types& inputs) const;
};

// (dy, weights) -> dx. As a layer of its own, this is the transposed convolution.
struct ConvInputGrad {
  Conv conv;
  std::array<int64_t, 2> input_size{};  // H and W, which strides leave open

  std::string Name() const { return conv.Name() + " input gradient"; }
  Types Infer(const Types& inputs) const;
};

// (x, dy) -> the gradient of the weights, and of the bias if asked for.
struct ConvWeightGrad {
  Conv conv;
  bool with_bias = false;

  std::string Name() const { return conv.Name() + " weight gradient"; }
  Types Infer(const Types& inputs) const;
};

}  // namespace op

// The window's size is taken from the weights. Depthwise is groups == C.
Value Conv(Value x, Value weights, std::optional<Value> bias, Window window, int64_t groups = 1);
Value Dense(Value x, Value weights, std::optional<Value> bias);

}  // namespace snugfit
