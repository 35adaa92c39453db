#include "tensor.h"

#include <array>

#include "base/fail.h"
#include "snugfit/array.h"

namespace snugfit::tools {

Tensor::Tensor(const nnfw_tensorinfo& info) : info(info), bytes(BytesOf(info)) {}

Dims DimsOf(const nnfw_tensorinfo& info) { return {info.dims, info.dims + info.rank}; }

nnfw_tensorinfo WithDims(nnfw_tensorinfo info, const Dims& dims) {
  if (dims.size() > NNFW_MAX_RANK) Reject("a shape has at most {} axes", NNFW_MAX_RANK);
  info.rank = static_cast<int32_t>(dims.size());
  std::ranges::copy(dims, info.dims);
  return info;
}

int64_t BytesOf(const nnfw_tensorinfo& info) {
  constexpr std::array kElementBytes = {4, 4, 1, 1, 1, 8, 1, 2};  // by NNFW_TYPE
  Shape factors(info.dims, info.dims + info.rank);
  factors.push_back(kElementBytes.at(info.dtype));
  return ElementCount(factors);
}

}  // namespace snugfit::tools
