#pragma once

#include "base/byte_source.h"
#include "data/array_header.h"
#include "data/byte_stream.h"

namespace snugfit {

// An array whose elements stay in a file or a caller's buffer, in C order.
struct StoredArray {
  TensorType type;
  SharedBytes bytes;
  bool big_endian = false;
  // Of the classes that the numbers in "y" stand for, or of the columns that make up "x".
  std::shared_ptr<const std::vector<std::string>> names;

  // Converts `count` elements, from position `first`. Safe from several threads, and does not
  // allocate. The caller checks the range.
  void Read(int64_t first, int64_t count, DType dtype, void* target) const;
};

// The array that follows `header` in `stream`. If it is compressed or in Fortran order, it is
// rewritten once into `spill`, so that any sample is one read away.
StoredArray StoreArray(const ArrayHeader& header, ByteStream& stream,
                       const std::shared_ptr<SpillFile>& spill);

}  // namespace snugfit
