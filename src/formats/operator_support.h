#pragma once

#include <string>

namespace snugfit {

// An operator of a file format that snugfit runs.
struct OperatorSupport {
  std::string name;
  bool differentiable = false;  // whether gradients flow through it
};

}  // namespace snugfit
