#pragma once

#include <cstdint>
#include <span>

#include "backends/cpu/kernels/sink.h"

// The register-tiled core of every matrix product and convolution. A is read in place, an element
// at a time, through offset tables, so a convolution needs no im2col buffer. B is one panel:
// [depth][columns, padded to whole vectors], at most VectorUnit::tile_vectors wide.

namespace snugfit::cpu {

// Weights that the next product will read, in runs `stride` apart. Fetching a share of them with
// each row of this one hides the wait for memory.
struct Upcoming {
  const float* first = nullptr;
  int64_t floats = 0;
  int64_t run_floats = 0;
  int64_t stride = 0;
  int64_t floats_per_row = 0;
};

// A's rows are scattered and its depth comes in contiguous runs:
// A(i, run * run_length + k) = a[row_offsets[i] + run_offsets[run] + k].
template <class Element>
struct RowMajor {
  const Element* a;
  std::span<const int32_t> row_offsets;
  std::span<const int32_t> run_offsets;
  int64_t run_length;
  Upcoming upcoming = {};
};
using RowMajorA = RowMajor<float>;

// A's rows are adjacent and its depth is scattered: A(i, k) = a[i + depth_offsets[k]].
struct ColumnMajorA {
  const float* a;
  int64_t rows;
  std::span<const int32_t> depth_offsets;
  // How far ahead of each read lies one to come. The walk is too scattered for the hardware to
  // guess.
  int64_t prefetch_distance = 32;
};

// Row i of A x B goes to row sink_rows[i] of the sink, or to row i if that table is null.
void MultiplyPanel(const RowMajorA& a, const float* panel, int64_t columns, const Sink& sink,
                   const int32_t* sink_rows = nullptr);
void MultiplyPanel(const ColumnMajorA& a, const float* panel, int64_t columns, const Sink& sink);

}  // namespace snugfit::cpu
