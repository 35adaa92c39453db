#pragma once

#include <functional>
#include <span>
#include <vector>

#include "snugfit/array.h"

namespace snugfit {

// One call of a custom operator. An input that the file omits has the shape [0].
struct CustomCall {
  std::span<const TensorType> input_types;
  std::span<const TensorType> output_types;
  std::span<const std::byte* const> inputs;
  std::span<std::byte* const> outputs;
  std::span<const std::byte> options;  // the node's, as the file stores them
};

// An operator of a TFLite or Circle file that the caller implements. It has no gradient.
struct CustomOperator {
  // Fills the outputs from the inputs and nothing else: it may be called only once for constant
  // inputs, and from several threads at a time. What it throws stops the run.
  std::function<void(const CustomCall&)> run;
  // The outputs' shapes, from a call that has no elements yet. Left empty, they are the file's.
  std::function<std::vector<Shape>(const CustomCall&)> shapes;
};

}  // namespace snugfit
