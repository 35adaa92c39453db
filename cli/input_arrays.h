#pragma once

#include <vector>

#include "snugfit/model.h"

namespace snugfit::cli {

// The arrays of an .npz or .npy file, in the order and the types of the model's inputs.
std::vector<Array> ReadInputs(const Model& model, const std::string& path);

// Views of `arrays`, whose bytes then count against the budget in `options`.
std::vector<ArrayView> HoldInputs(const std::vector<Array>& arrays, RuntimeOptions& options);

}  // namespace snugfit::cli
