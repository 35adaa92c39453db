#pragma once

#include "runtime/storage.h"

// A model of a nominal processor. It only ranks plans, and asks nothing of the clock or the
// machine, so that the same request gets the same plan, and the same bits, every time.

namespace snugfit {

// On one core, with the operands a cache level or two away.
double EstimateSeconds(const Step& step, const std::vector<Buffer>& buffers);

// One whole step.
double EstimateSeconds(const Schedule& schedule, const Storage& storage);

}  // namespace snugfit
