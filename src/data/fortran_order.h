#pragma once

#include "data/spill_file.h"
#include "snugfit/array.h"

namespace snugfit {

// Whether Fortran order differs from C order: it does if two axes are longer than 1.
bool OrderMatters(const Shape& shape);

// Appends in C order the array that `source` holds in Fortran order, a tile at a time.
void AppendInCOrder(const ByteSource& source, const TensorType& type, SpillFile& target);

}  // namespace snugfit
