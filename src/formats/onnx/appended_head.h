#pragma once

#include "formats/model_file.h"
#include "formats/onnx/model.h"

namespace snugfit::onnx {

// The model with pooling and a Gemm after its first output. They give its only output, "logits".
SharedBytes AppendHead(const Model& model, const NewHead& head);

}  // namespace snugfit::onnx
