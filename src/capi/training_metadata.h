#pragma once

#include "capi/training_setup.h"

namespace snugfit::capi {

inline constexpr const char* kTrainingMetadata = "CIRCLE_TRAINING";

// All undefined for a model that has none.
TrainingSetup ReadTrainingMetadata(const Model& model);
// Throws if the setup has a choice that the format cannot express.
std::vector<std::byte> EncodeTrainingMetadata(const TrainingSetup& setup);

}  // namespace snugfit::capi
