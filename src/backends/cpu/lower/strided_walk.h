#pragma once

#include <array>
#include <vector>

#include "backends/kernel.h"
#include "snugfit/array.h"

namespace snugfit::cpu {

// Element strides of a row-major tensor.
Shape DenseStrides(const Shape& shape);
// The same, but 0 along axes of size 1.
Shape BroadcastStrides(const Shape& shape);

// Where the element of `shape` that has row-major position `index` lies, given `strides` for at
// least those axes.
int64_t OffsetAt(int64_t index, const Shape& shape, const Shape& strides);

// Walks a shape through several arrays that each have their own strides, in blocks of its two
// innermost axes. Axes that follow each other in every array are merged first.
class StridedWalk {
 public:
  static constexpr int kArrays = 4;
  using Offsets = std::array<int64_t, kArrays>;

  struct Block {
    Offsets at;
    int64_t rows;
    int64_t columns;
  };

  StridedWalk(const Shape& shape, const std::vector<Shape>& strides);

  const Offsets& steps() const { return axes_.back().strides; }
  const Offsets& row_steps() const { return axes_[axes_.size() - 2].strides; }

  // Calls `body` for each block, or for pieces of it, on all threads.
  void Run(const KernelCall& call, FunctionRef<void(const Block&)> body) const;

 private:
  struct Axis {
    int64_t size;
    Offsets strides;
  };

  std::vector<Axis> axes_;  // at least two
  int64_t elements_;
};

}  // namespace snugfit::cpu
