#pragma once

namespace snugfit {

// Of the products in dense layers and convolutions. Weights, activations and sums are float32.
enum class Precision {
  kFloat32,
  // Operands are rounded to bfloat16 in the layers that this CPU computes faster that way.
  kBf16,
};

}  // namespace snugfit
