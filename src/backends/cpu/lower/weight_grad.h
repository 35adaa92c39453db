#pragma once

#include "backends/cpu/kernels/bf16.h"
#include "backends/cpu/lower/conv_shape.h"
#include "backends/cpu/lower/gradient_job.h"

namespace snugfit::cpu {

// The gradients of a convolution's weights, in their packed layout, and of its bias. It picks the
// algorithm and divides the work among the threads.
class WeightGrad {
 public:
  // With `bf16` kernels, those are among the algorithms.
  WeightGrad(const ConvShape& shape, int threads, const Bf16Kernels* bf16);

  int64_t scratch_bytes() const;
  int64_t thread_scratch_bytes() const { return thread_scratch_bytes_; }
  double work() const { return work_; }
  std::string_view algorithm() const { return algorithm_; }  // empty for the plain sum
  // `bias.data` may be null.
  void Run(const KernelCall& call, const float* x, const float* dy, Total weights,
           Total bias) const;

 private:
  int64_t partial_floats() const { return RoundUp(weight_floats_ + channels_, 16); }

  int64_t weight_floats_;
  int64_t channels_;
  // Threads take a share of the pixels each and their sums are added, or a share of the weights.
  int64_t pixel_parts_;
  int64_t weight_parts_;
  int64_t thread_scratch_bytes_ = 0;
  double work_;
  std::string_view algorithm_;
  std::function<void(const GradientJob&)> sum_;
};

}  // namespace snugfit::cpu
