#pragma once

#include "api/best_weights.h"
#include "api/requantizer.h"

namespace snugfit {

// Trainer::Fit(). All that it must know to go on is in `step.state.run` and in `best`, so a run
// that `resumes` from those ends as an unbroken one does. `validation` may be null.
FitResult RunEpochs(TrainingStep& step, BestWeights& best, Requantizer& requantizer,
                    const Dataset& data, const Dataset* validation, bool resumes,
                    const Trainer::OnStep& on_step);

}  // namespace snugfit
