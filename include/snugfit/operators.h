#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace snugfit {

// An operator of a file format that snugfit runs.
struct OperatorSupport {
  std::string name;
  bool differentiable = false;  // whether gradients flow through it
};

// For "tflite", "circle" or "onnx", by name.
std::vector<OperatorSupport> SupportedOperators(std::string_view format);

}  // namespace snugfit
