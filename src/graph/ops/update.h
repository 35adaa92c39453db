#pragma once

#include "graph/graph.h"

// Operators that turn gradients into new weights.

namespace snugfit {

// What changes from step to step and from weight to weight. A row of a float32 [4] setting.
struct UpdateRates {
  float step_size = 0;       // the learning rate, with Adam's first bias correction
  float variance_scale = 1;  // Adam's second bias correction: 1 / (1 - beta2^t)
  float shrink = 1;          // decoupled weight decay: w *= shrink
  float l2 = 0;              // coupled weight decay: g += l2 * w
};

namespace op {

// The sum of its input over all micro-batches of the step. What reads it runs after them.
struct Accumulate {
  std::string Name() const { return "accumulate"; }
  Types Infer(const Types& inputs) const { return inputs; }
};

// (indices [I...], rows [I..., S...]) -> a table [N, S...] of zeros with each row added at its
// index, summed like Accumulate. A batch touches few rows of an embedding, and a backend may store
// just those. The indices are those of a Gather that has run, so they are in range.
struct AccumulateRows {
  Shape table;

  std::string Name() const { return "accumulate rows"; }
  Types Infer(const Types&) const { return {{DType::kFloat32, table}}; }
};

// (gradients...) -> the factor that brings their joint norm down to `max_norm`, at most 1.
struct ClipScale {
  float max_norm = 1;

  std::string Name() const { return "clip"; }
  Types Infer(const Types&) const { return {{DType::kFloat32, {}}}; }
};

// (weights, gradient, rates, gradient scale, moments...). Changes the weights and the moments in
// place. No moment is plain SGD, one is SGD with momentum `beta1`, and two are Adam.
struct Update {
  enum Input { kWeights, kGradient, kRates, kScale, kFirstMoment };

  float beta1 = 0;
  float beta2 = 0;
  float epsilon = 0;

  std::string Name() const { return "update"; }
  Types Infer(const Types&) const { return {}; }
};

}  // namespace op
}  // namespace snugfit
