#pragma once

#include "runtime/schedule.h"

namespace snugfit {

// The parts of a step that a run may leave out, as bits.
enum Stage : uint8_t {
  kFrontStage = 1,   // serves only to compute remembered values
  kMainStage = 2,    // the rest, up to the gradients
  kUpdateStage = 4,  // changes the weights
  kAllStages = 7,
};

// For each step. The update can run by itself only where the gradients are kept as state.
std::vector<Stage> StagesOf(const Schedule& schedule);

}  // namespace snugfit
