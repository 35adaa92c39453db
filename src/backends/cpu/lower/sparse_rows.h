#pragma once

#include "backends/layout.h"

namespace snugfit::cpu {

// A buffer in Layout::Kind::kSparseRows.
class SparseRows {
 public:
  SparseRows(const Layout& layout, std::byte* buffer)
      : layout_(layout),
        stored_(reinterpret_cast<float*>(buffer)),
        places_(reinterpret_cast<int32_t*>(stored_ + layout.stored_floats())) {}

  void Clear();
  // Zeros for a row that nothing was added to.
  const float* Row(int64_t row) const { return stored_ + places_[row] * layout_.columns; }
  void AddRow(int64_t row, const float* values);
  void Add(const SparseRows& other);

 private:
  const Layout& layout_;
  float* stored_;
  int32_t* places_;  // of each row among the stored ones, and then how many those are
};

}  // namespace snugfit::cpu
