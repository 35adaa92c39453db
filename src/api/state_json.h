#pragma once

#include "api/checkpoint.h"

// A training state as JSON text, with every number exact.

namespace snugfit {

std::string EncodeState(const TrainingState& state);
// Throws an Error or a JSON exception unless a run could have written it.
TrainingState DecodeState(const std::string& text);

}  // namespace snugfit
