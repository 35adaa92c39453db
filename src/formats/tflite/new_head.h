#pragma once

#include "formats/model_file.h"
#include "formats/tflite/flat_model.h"

namespace snugfit::tflite {

// The file with the head replaced, and with the shapes after it changed to match.
SharedBytes ReplaceHead(const FlatModel& model, const NewHead& head);

}  // namespace snugfit::tflite
