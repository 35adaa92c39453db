#pragma once

#include "backends/cpu/lower/strided_walk.h"

namespace snugfit::cpu {

// Where the elements of a block lie, in elements.
struct Steps {
  int64_t row;
  int64_t column;
};

void CopyBlock(int64_t rows, int64_t columns, int64_t element_bytes, const std::byte* source,
               Steps from, std::byte* target, Steps to);

// Copies a shape between two arrays that each have their own strides.
class StridedCopy {
 public:
  StridedCopy(const TensorType& type, const Shape& source_strides, const Shape& target_strides);

  void Run(const KernelCall& call, const std::byte* source, std::byte* target) const;

 private:
  StridedWalk walk_;
  int64_t element_bytes_;
};

// Has the first output start as the first input, whose bytes it may have taken over.
void CopyUnlessInPlace(const KernelCall& call, int64_t bytes);

}  // namespace snugfit::cpu
