#pragma once

#include <string>
#include <vector>

#include "formats/tflite/flat_model.h"

namespace snugfit::tflite {

// A line for each operator that cannot run, by its kind or by one of its tensors.
std::vector<std::string> ListUnsupported(const FlatModel& model);

}  // namespace snugfit::tflite
