#pragma once

#include "formats/tflite/flat_model.h"
#include "graph/ops/quantize.h"

// How the tensors of a file stand for real numbers.

namespace snugfit::tflite {

// Empty for floats and plain integers.
Quantization QuantizationOf(const fb::Tensor& tensor);

// For Circle's Q4_0 and Q8_0.
std::optional<BlockFormat> BlockFormatOf(const fb::Tensor& tensor);

// Whether its elements take less than a byte or come in blocks. Only a constant can be read so.
bool IsPacked(const fb::Tensor& tensor);

// A packed constant: the bytes of its blocks, or an int8 for each 4-bit number. It does not train.
Parameter PackedConstant(const fb::Tensor& tensor, SharedBytes content, int origin);

}  // namespace snugfit::tflite
