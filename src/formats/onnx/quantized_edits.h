#pragma once

#include "formats/model_file.h"
#include "formats/onnx/editor.h"
#include "formats/onnx/quantized_index.h"

namespace snugfit::onnx {

// Gives an entry new scales, and a constant new `content` too, for `readers` or else for all.
void Requantize(const Model& model, const QuantizedIndex& index, const QuantizedIndex::Entry& entry,
                const std::vector<int>& readers, const Quantization& quantization,
                const std::optional<NewTensor>& content, Editor& editor);

}  // namespace snugfit::onnx
