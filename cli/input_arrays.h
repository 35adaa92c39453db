#pragma once

#include <vector>

#include "flags.h"

namespace snugfit::cli {

// A picture or the arrays of an .npz or .npy file, in the order and the types of the model's
// inputs.
std::vector<Array> ReadInputs(const Model& model, const Flags& flags);

// Views of `arrays`, whose bytes then count against the budget in `options`.
std::vector<ArrayView> HoldInputs(const std::vector<Array>& arrays, RuntimeOptions& options);

}  // namespace snugfit::cli
