#pragma once

#include "api/checkpoint.h"
#include "api/objective.h"

// What a run must have in common with a checkpoint to continue from it.

namespace snugfit {

// Of the weights in the model's file that the graph uses, trained or not. It reads them all.
uint32_t Fingerprint(const Graph& graph);

// Leaves out what only changes how a step is computed: threads, budget, precision and planner.
RunSettings SettingsOf(const TrainOptions& options, const Objective& objective,
                       uint32_t fingerprint);

}  // namespace snugfit
