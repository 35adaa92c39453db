#pragma once

#include "api/training_step.h"

namespace snugfit {

// The learning rate that suits jobs of this kind, going by the network and by what trains.
double UsualRate(const TrainingStep& step);

struct ProbedRate {
  double rate = 0;
  int64_t steps = 0;  // that the probe took
};

// Trains for at most a tenth of `run_steps` at a rising rate, and then undoes that. `epoch` gives
// the samples of each pass over the data. A run that is too short, or weights that are not the
// file's any more, get the usual rate.
ProbedRate ProbeRate(TrainingStep& step, FunctionRef<SampleStream(int64_t)> epoch,
                     int64_t run_steps);

}  // namespace snugfit
