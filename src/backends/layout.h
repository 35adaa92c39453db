#pragma once

#include <algorithm>
#include <cstdint>

#include "base/arithmetic.h"
#include "snugfit/array.h"

namespace snugfit {

// Where a tensor's elements lie in its buffer: a permutation, plus padding that stays zero.
struct Layout {
  enum class Kind : uint8_t {
    kDense,  // row-major
    // Weights [groups * columns, depth...], transposed and cut into panels of `panel` columns:
    // [group][panel][depth][column]. A group's last panel is padded to whole vectors.
    kPanels,
    // Booleans as bits, in rows of `columns`. Each vector's bits start on a byte.
    kBits,
    // A table [depth, columns] of which at most `panel` rows are not zero: a row of zeros, those
    // rows, an int32 place among them for each row of the table, and their int32 count.
    kSparseRows,
  };

  Kind kind = Kind::kDense;
  int64_t lanes = 1;  // floats in a vector
  int64_t columns = 0;
  int64_t groups = 1;
  int64_t depth = 0;
  int64_t panel = 0;

  int64_t Bytes(const TensorType& type) const;
  bool operator==(const Layout&) const = default;

  // For kPanels, in elements. `column` counts within its group.
  int64_t padded_columns() const { return RoundUp(columns, lanes); }
  int64_t panels() const { return CeilDiv(columns, panel); }
  int64_t PanelWidth(int64_t column) const {
    return std::min(panel, padded_columns() - column / panel * panel);
  }
  int64_t Offset(int64_t group, int64_t column, int64_t k) const {
    return (group * padded_columns() + column / panel * panel) * depth + k * PanelWidth(column) +
           column % panel;
  }

  // For kSparseRows.
  int64_t stored_floats() const { return (panel + 1) * columns; }

  // For kBits.
  int64_t row_bytes() const { return CeilDiv(columns, lanes) * CeilDiv(lanes, 8); }
};

}  // namespace snugfit
