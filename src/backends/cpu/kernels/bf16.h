#pragma once

#include "backends/cpu/kernels/gemm.h"

// The GEMM core in bfloat16. Two neighbours along the depth make one word of a float's size, and
// one instruction adds both their products to a float32 sum. So tiles and panels keep their shapes,
// at half the depth. Rounding is to the nearest even; subnormal numbers count as zero.

namespace snugfit::cpu {

enum class Bf16 : uint16_t {};

// Rows of words, padded with zeros to whole vectors. Row k holds the source's rows 2k and 2k + 1,
// or zeros for a last one that is missing.
struct PairedRows {
  float* words;
  int64_t stride;
};

struct Bf16Kernels {
  void (*round)(const float* source, int64_t count, Bf16* target);
  // The target may lie where the source does, if their strides are the same.
  void (*pair_rows)(const float* source, int64_t stride, int64_t rows, int64_t columns,
                    PairedRows target);
  void (*pair_scattered_rows)(const float* source, std::span<const int32_t> row_offsets,
                              int64_t columns, PairedRows target);
  // As MultiplyPanel. The panel has the paired rows of each of A's runs, one run after another.
  void (*multiply_panel)(const RowMajor<Bf16>& a, const float* panel, int64_t columns,
                         const Sink& sink, const int32_t* sink_rows);
};

// Null unless the active vector unit has bfloat16 dot products.
const Bf16Kernels* FindBf16Kernels();

}  // namespace snugfit::cpu
