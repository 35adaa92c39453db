#pragma once

#include <vector>

#include "backends/kernel.h"
#include "snugfit/array.h"

namespace snugfit::cpu {

// Element strides of a row-major tensor.
Shape DenseStrides(const Shape& shape);
// The same, but 0 along axes of size 1.
Shape BroadcastStrides(const Shape& shape);

// Walks a shape in row-major order through several arrays that each have their own strides, as runs
// along the innermost axis. Axes that follow each other in every array are merged first.
class StridedWalk {
 public:
  static constexpr int kArrays = 3;
  using Offsets = std::array<int64_t, kArrays>;

  StridedWalk(const Shape& shape, const std::vector<Shape>& strides);

  // Along a run.
  const Offsets& steps() const { return axes_.back().strides; }

  // Calls body(offsets, length) for each run, or for pieces of it, on all threads.
  void Run(const KernelCall& call, FunctionRef<void(const Offsets&, int64_t)> body) const;

 private:
  struct Axis {
    int64_t size;
    Offsets strides;
  };

  std::vector<Axis> axes_;
  int64_t elements_;
};

// From the walk's second array to its first.
void CopyStrided(const KernelCall& call, const StridedWalk& walk, int64_t element_bytes,
                 const std::byte* source, std::byte* target);

}  // namespace snugfit::cpu
