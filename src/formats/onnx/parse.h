#pragma once

#include "formats/onnx/model.h"
#include "formats/onnx/side_files.h"

namespace snugfit::onnx {

// Reads the structure, with its names resolved and its nodes in order. Rejects a damaged file.
Model ParseModel(const SharedBytes& bytes, SideFiles& side_files);

}  // namespace snugfit::onnx
