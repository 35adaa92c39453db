#pragma once

#include "formats/tflite/flat_model.h"
#include "snugfit/save_options.h"

namespace snugfit::tflite {

// The file with the options applied. Its tensors and operators keep their numbers.
SharedBytes Convert(const FlatModel& model, const SaveOptions& options);

}  // namespace snugfit::tflite
