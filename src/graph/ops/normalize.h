#pragma once

#include "graph/graph.h"

namespace snugfit {

enum class NormKind : uint8_t {
  kLayer,  // (x - mean) / sqrt(variance + epsilon)
  kRms,    // x / sqrt(mean of squares + epsilon)
};

namespace op {

// (x [..., C], scale [C] if any, shift [C] if any) -> x normalised along its last axis, times the
// scale, plus the shift. A shift needs a scale.
struct Normalize {
  NormKind kind = NormKind::kLayer;
  float epsilon = 0;

  std::string Name() const { return kind == NormKind::kLayer ? "layer norm" : "rms norm"; }
  Types Infer(const Types& inputs) const;
};

// (dy, x, scale if any) -> dx, and the gradients of a scale and a shift if asked for.
struct NormalizeGrad {
  Normalize normalize;
  bool with_weights = false;

  std::string Name() const { return normalize.Name() + " gradient"; }
  Types Infer(const Types& inputs) const;
};

}  // namespace op

// Normalises float32 `x` over its axes from `first_axis` on, as one. `scale` and `shift` may have
// any shape that broadcasts to that of `x`. Marking them as weights is left to the caller.
Value Normalize(NormKind kind, Value x, float epsilon, std::optional<Value> scale = std::nullopt,
                std::optional<Value> shift = std::nullopt, int64_t first_axis = -1);

}  // namespace snugfit
