#pragma once

#include "snugfit/dataset.h"
#include "train/loss.h"

namespace snugfit {

// Class weights under which each class of a target column weighs the same, and their mean over the
// column is 1. A class that is absent gets 1.
std::vector<float> BalancedWeights(const Dataset& data, int column, const Shape& output,
                                   TargetForm form, Loss loss);

}  // namespace snugfit
