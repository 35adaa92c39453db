#include "backends/cpu/lower/sparse_rows.h"

#include "backends/cpu/kernels/rows.h"

namespace snugfit::cpu {

void SparseRows::Clear() {
  std::fill_n(stored_, layout_.stored_floats(), 0.0F);
  std::fill_n(places_, layout_.depth + 1, 0);
}

void SparseRows::AddRow(int64_t row, const float* values) {
  if (places_[row] == 0) places_[row] = ++places_[layout_.depth];
  PourRows(values, 0, 1, layout_.columns,
           Sink::Into(stored_ + places_[row] * layout_.columns, 0, true));
}

void SparseRows::Add(const SparseRows& other) {
  for (int64_t row = 0; row < layout_.depth; ++row) {
    if (other.places_[row] != 0) AddRow(row, other.Row(row));
  }
}

}  // namespace snugfit::cpu
