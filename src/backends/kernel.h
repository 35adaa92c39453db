#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <span>

#include "base/arithmetic.h"
#include "base/thread_pool.h"

namespace snugfit {

// An operand's place in the arena. Views may start anywhere, so kernels assume no alignment.
struct Port {
  std::byte* data = nullptr;
  // Elements from one row of the last axis to the next, or 0 if there are no gaps. Only a step that
  // declares `strided_columns` sees gaps.
  int64_t row_stride = 0;
  bool accumulator = false;
};

// All that a kernel may touch. It never allocates.
struct KernelCall {
  std::span<const Port> inputs;
  std::span<const Port> outputs;
  std::byte* scratch = nullptr;  // Step::scratch_bytes, then each thread's
  int64_t shared_scratch_bytes = 0;
  int64_t thread_scratch_bytes = 0;
  ThreadPool* pool = nullptr;
  bool first_micro_batch = true;  // of its lane, in this step
  int active_lanes = 1;           // those that had a micro-batch in this step
  int64_t lane_bytes = 0;         // from one lane's copy of a buffer to the next

  template <class T = float>
  const T* input(size_t index) const {
    return reinterpret_cast<const T*>(inputs[index].data);
  }
  template <class T = float>
  T* output(size_t index = 0) const {
    return reinterpret_cast<T*>(outputs[index].data);
  }
  // For an input that the step declares as mutated.
  float* mutated(size_t index) const { return reinterpret_cast<float*>(inputs[index].data); }
  // Whether to add to the output rather than overwrite it.
  bool accumulates(size_t index = 0) const {
    return outputs[index].accumulator && !first_micro_batch;
  }
  template <class T = float>
  T* thread_scratch(int thread) const {
    return reinterpret_cast<T*>(scratch + shared_scratch_bytes + thread * thread_scratch_bytes);
  }

  int threads() const { return pool->threads(); }
  void ParallelFor(int64_t count, ThreadPool::Task task) const { pool->ParallelFor(count, task); }
  void ParallelRange(int64_t count, int64_t elements_each, ThreadPool::Range body) const {
    pool->ParallelRange(count, elements_each, body);
  }
};

using Kernel = std::function<void(const KernelCall&)>;

}  // namespace snugfit
