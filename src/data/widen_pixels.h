#pragma once

#include <cstring>

#include "base/convert.h"

namespace snugfit {

// Pixels are most of what is ever read. Blocks of a fixed length make -O2 vectorise the loop.
inline void WidenPixels(const std::byte* __restrict pixels, std::byte* __restrict floats,
                        int64_t count) {
  constexpr int64_t kBlock = 16;
  for (; count >= kBlock; count -= kBlock, pixels += kBlock, floats += kBlock * sizeof(float)) {
    for (int64_t i = 0; i < kBlock; ++i) {
      const float value = static_cast<uint8_t>(pixels[i]);
      std::memcpy(floats + i * sizeof(float), &value, sizeof(float));
    }
  }
  ConvertElements(DType::kUint8, pixels, DType::kFloat32, floats, count);
}

}  // namespace snugfit
