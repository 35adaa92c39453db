#pragma once

#include "formats/model_file.h"
#include "formats/onnx/model.h"

namespace snugfit::onnx {

// The model with a new Gemm, MatMul or 1x1 Conv head. Its external data stays where it is.
SharedBytes ReplaceHead(const Model& model, const NewHead& head);

}  // namespace snugfit::onnx
