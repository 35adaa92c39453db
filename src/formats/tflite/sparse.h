#pragma once

#include "formats/tflite/flat_model.h"

namespace snugfit::tflite {

// For each stored element of a sparse tensor, its row-major position in the dense one.
std::vector<int32_t> SparsePositions(const fb::Tensor& tensor, int64_t file_bytes);

}  // namespace snugfit::tflite
