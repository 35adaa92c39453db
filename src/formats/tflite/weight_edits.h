#pragma once

#include <span>

#include "formats/model_file.h"
#include "formats/tflite/flat_model.h"

namespace snugfit::tflite {

// The file with the edits applied. It reads the edits' bytes as it is read itself.
SharedBytes ApplyEdits(const FlatModel& model, std::span<const WeightEdit> edits);

}  // namespace snugfit::tflite
