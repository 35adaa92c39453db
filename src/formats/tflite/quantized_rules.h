#pragma once

#include "formats/tflite/flat_model.h"
#include "graph/quantized_tensors.h"

namespace snugfit::tflite {

// With what LiteRT's integer kernels need of their scales.
QuantizedTensors DescribeQuantized(const FlatModel& model);

// Empty unless the tensor is quantised.
std::optional<QuantizedTensor> AsQuantized(const FlatModel& model, const fb::Tensor& tensor);

// A constant's integers as the file holds them: two to a byte, if they have four bits.
SharedBytes PackedLike(const fb::Tensor& tensor, SharedBytes integers);

}  // namespace snugfit::tflite
