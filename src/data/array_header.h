#pragma once

#include <string>

#include "snugfit/array.h"

namespace snugfit {

// What a file says of the elements that follow its header.
struct ArrayHeader {
  TensorType type;
  bool big_endian = false;
  bool fortran_order = false;  // the first axis varies fastest
  // What the elements are, such as "strings", if no DType holds them. The rest is then unset,
  // but for the shape and the order of strings.
  std::string unsupported;
  int64_t string_bytes = 0;
  const char* string_encoding = nullptr;  // as iconv names it
};

}  // namespace snugfit
