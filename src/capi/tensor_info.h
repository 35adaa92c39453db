#pragma once

#include "nnfw/nnfw.h"
#include "snugfit/array.h"

namespace snugfit::capi {

// Each throws if the other side cannot express it.
nnfw_tensorinfo ToTensorInfo(const TensorType& type);
Shape ShapeOf(const nnfw_tensorinfo& info);
int64_t BytesOf(const nnfw_tensorinfo& info);

// The caller's buffer, which may be null if it is empty.
std::span<std::byte> BufferAt(const void* data, size_t length);

}  // namespace snugfit::capi
