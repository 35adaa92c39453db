#pragma once

#include "formats/annotations.h"
#include "formats/tflite/flat_model.h"

// As TFLite's metadata keeps them: the scaling as the input's normalisation, and the names as files
// that the input and the output refer to, in the zip archive after the model.

namespace snugfit::tflite {

Annotations ReadAnnotations(const FlatModel& model, int subgraph);
SharedBytes Annotate(const FlatModel& model, int subgraph, const Annotations& change);

}  // namespace snugfit::tflite
