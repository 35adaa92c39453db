#pragma once

#include "graph/graph.h"
#include "snugfit/custom_operator.h"

namespace snugfit::op {

// Whatever the caller's function computes.
struct Custom {
  std::string code;
  std::function<void(const CustomCall&)> run;
  std::vector<std::byte> options;
  Types outputs;

  std::string Name() const { return code; }
  Types Infer(const Types& /*inputs*/) const { return outputs; }
};

}  // namespace snugfit::op
