#pragma once

#include "backends/kernel.h"
#include "snugfit/array.h"

namespace snugfit::cpu {

// How many threads a job of `work` (see Task::work) keeps busy enough to pay for waking them.
inline int64_t PartsFor(double work, int threads) {
  constexpr double kLeastWork = 200'000;
  return static_cast<int64_t>(std::clamp<double>(work / kLeastWork, 1, threads));
}

// One of several even shares of a range, and the thread that works on it.
struct Share {
  int64_t part;
  int64_t begin;
  int64_t end;
  int thread;
};

// For kernels that need scratch, or a sum of their own for each part.
inline void ForEachShare(const KernelCall& call, int64_t count, int64_t parts,
                         FunctionRef<void(const Share&)> body) {
  call.ParallelFor(parts, [&](int64_t part, int thread) {
    body({part, count * part / parts, count * (part + 1) / parts, thread});
  });
}

// A shape seen as [outer, size, inner] around the axes from `first` up to `last`.
struct AxisSplit {
  AxisSplit(std::span<const int64_t> shape, int first, int last)
      : outer(ElementCount(shape.first(first))),
        size(ElementCount(shape.subspan(first, last - first))),
        inner(ElementCount(shape.subspan(last))) {}
  AxisSplit(std::span<const int64_t> shape, int axis) : AxisSplit(shape, axis, axis + 1) {}
  // Around the last axis.
  explicit AxisSplit(const TensorType& type) : AxisSplit(type.shape, type.rank() - 1) {}

  int64_t outer;
  int64_t size;
  int64_t inner;
};

}  // namespace snugfit::cpu
