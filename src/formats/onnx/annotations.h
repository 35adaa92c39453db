#pragma once

#include "formats/annotations.h"
#include "formats/onnx/model.h"

// In the model's metadata_props: "labels" and "feature_names", a line for each, and "pixel_mean"
// and "pixel_std", numbers with commas between them.

namespace snugfit::onnx {

Annotations ReadAnnotations(const Model& model);
SharedBytes Annotate(const Model& model, const Annotations& change);

}  // namespace snugfit::onnx
