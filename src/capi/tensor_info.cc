#include "capi/tensor_info.h"

#include <array>
#include <limits>

#include "base/fail.h"

namespace snugfit::capi {
namespace {

// By NNFW_TYPE.
constexpr std::array kDTypes = {DType::kFloat32, DType::kInt32, DType::kUint8, DType::kBool,
                                DType::kUint8,   DType::kInt64, DType::kInt8,  DType::kInt16};

}  // namespace

nnfw_tensorinfo ToTensorInfo(const TensorType& type) {
  const auto* found = std::ranges::find(kDTypes, type.dtype);
  if (found == kDTypes.end()) {
    Reject(
        "NNFW_TYPE has no {}; nnfw_set_input_type and nnfw_set_output_type convert it to float32",
        NameOf(type.dtype));
  }
  const auto is_huge = [](int64_t size) { return size > std::numeric_limits<int32_t>::max(); };
  if (type.rank() > NNFW_MAX_RANK || std::ranges::any_of(type.shape, is_huge)) {
    Reject("the shape {} does not fit an nnfw_tensorinfo", ToString(type.shape));
  }
  nnfw_tensorinfo info{static_cast<NNFW_TYPE>(found - kDTypes.begin()), type.rank(), {}};
  std::ranges::copy(type.shape, info.dims);
  return info;
}

Shape ShapeOf(const nnfw_tensorinfo& info) {
  if (info.rank < 0 || info.rank > NNFW_MAX_RANK) {
    Reject("a rank is from 0 to {}, not {}", NNFW_MAX_RANK, info.rank);
  }
  Shape shape(info.dims, info.dims + info.rank);
  if (std::ranges::any_of(shape, [](int64_t size) { return size <= 0; })) {
    Reject("every size of a shape must be positive, and this is {}", ToString(shape));
  }
  return shape;
}

int64_t BytesOf(const nnfw_tensorinfo& info) {
  const auto type = static_cast<size_t>(info.dtype);
  if (type >= kDTypes.size()) Reject("{} is no NNFW_TYPE", type);
  return TensorType{kDTypes[type], ShapeOf(info)}.bytes();
}

std::span<std::byte> BufferAt(const void* data, size_t length) {
  if (data == nullptr && length != 0) Reject("a buffer of {} bytes is null", length);
  return {static_cast<std::byte*>(const_cast<void*>(data)), length};
}

}  // namespace snugfit::capi
