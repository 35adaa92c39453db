#pragma once

#include "formats/onnx/model.h"

namespace snugfit::onnx {

// A line for each input, output and node that cannot run, whatever the shapes.
std::vector<std::string> ListUnsupported(const Model& model);

}  // namespace snugfit::onnx
