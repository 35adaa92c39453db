#pragma once

#include <cstdint>

namespace snugfit::cpu {

// Where a kernel's rows go, and what is done to them on the way while they are still in registers:
// data = mask_in * clamp(row + bias + addend). Null pointers are left out.
struct Sink {
  struct Clamp {
    bool active = false;
    float low = 0;
    float high = 0;
  };

  float* data = nullptr;
  int64_t stride = 0;
  const float* bias = nullptr;
  const float* addend = nullptr;  // may be `data`
  int64_t addend_stride = 0;
  Clamp clamp;
  uint8_t* mask_out = nullptr;  // set where the clamp changed nothing; Layout::Kind::kBits
  const uint8_t* mask_in = nullptr;
  int64_t mask_stride = 0;  // in bytes

  // Adds to what `data` holds if `accumulate`.
  static Sink Into(float* data, int64_t stride, bool accumulate) {
    return {.data = data,
            .stride = stride,
            .addend = accumulate ? data : nullptr,
            .addend_stride = stride};
  }

  // From `row` on. To start at a later column as well, give a multiple of `lanes`.
  Sink At(int64_t row, int64_t column = 0, int64_t lanes = 8) const {
    Sink moved = *this;
    const int64_t mask_offset = row * mask_stride + column / (lanes < 8 ? lanes : 8);
    moved.data += row * stride + column;
    if (bias != nullptr) moved.bias += column;
    if (addend != nullptr) moved.addend += row * addend_stride + column;
    if (mask_out != nullptr) moved.mask_out += mask_offset;
    if (mask_in != nullptr) moved.mask_in += mask_offset;
    return moved;
  }

  // For a sum that is formed in several passes over the same rows.
  Sink ForPass(bool first, bool last) const {
    Sink pass = *this;
    if (!first) {
      pass.bias = nullptr;
      pass.addend = data;
      pass.addend_stride = stride;
    }
    if (!last) {
      pass.clamp = {};
      pass.mask_out = nullptr;
      pass.mask_in = nullptr;
    }
    return pass;
  }
};

}  // namespace snugfit::cpu
