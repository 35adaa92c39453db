#pragma once

#include "runtime/plan.h"

namespace snugfit {

// The buffers of a plan's inputs and outputs that may lie outside the arena, with no kernel the
// wiser. A batch that is divided has none.
struct MovableBuffers {
  struct Use {
    int step;
    int port;  // among the step's inputs and then its outputs
    Operand operand;
  };

  explicit MovableBuffers(const Plan& plan);

  // Every use of each one. Empty for those that must stay.
  std::vector<std::vector<Use>> inputs;
  std::vector<std::vector<Use>> outputs;
};

}  // namespace snugfit
