#include "backends/layout.h"

namespace snugfit {

int64_t Layout::Bytes(const TensorType& type) const {
  switch (kind) {
    case Kind::kPanels:
      return groups * padded_columns() * depth * SizeOf(type.dtype);
    case Kind::kBits:
      return columns == 0 ? 0 : CeilDiv(type.elements(), columns) * row_bytes();
    case Kind::kSparseRows:
      return (stored_floats() + depth + 1) * SizeOf(type.dtype);
    case Kind::kDense:
      break;
  }
  return type.bytes();
}

}  // namespace snugfit
