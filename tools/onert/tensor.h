#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "nnfw/nnfw.h"

namespace snugfit::tools {

using Dims = std::vector<int32_t>;

// A buffer for the C API, and what it holds.
struct Tensor {
  explicit Tensor(const nnfw_tensorinfo& info);

  template <class T>
  std::span<T> values() {
    return {reinterpret_cast<T*>(bytes.data()), bytes.size() / sizeof(T)};
  }

  nnfw_tensorinfo info;
  std::vector<std::byte> bytes;
};

Dims DimsOf(const nnfw_tensorinfo& info);
// Throws if there are too many.
nnfw_tensorinfo WithDims(nnfw_tensorinfo info, const Dims& dims);
int64_t BytesOf(const nnfw_tensorinfo& info);

}  // namespace snugfit::tools
