#pragma once

#include "backends/cpu/lower/conv_shape.h"
#include "backends/cpu/lower/patches.h"

namespace snugfit::cpu {

// The gradients of a convolution's weights, in their packed layout, and of its bias.
class WeightGrad {
 public:
  // A sum in the making. Without `add`, what it holds is stale.
  struct Total {
    float* data;
    bool add;
  };

  WeightGrad(const ConvShape& shape, int threads);

  int64_t scratch_bytes() const;
  int64_t thread_scratch_bytes() const;
  // `bias.data` may be null.
  void Run(const KernelCall& call, const float* x, const float* dy, Total weights,
           Total bias) const;

 private:
  struct Job {
    const float* x;
    const float* dy;
    Total weights;
    Total bias;
    std::byte* scratch;
  };

  int64_t weight_floats() const;
  int64_t partial_floats() const;
  void SumBlock(const Job& job, int64_t block, Interval weight_rows) const;
  void SumPanel(const Job& job, const Patches::Block& block, int64_t panel, Interval depth) const;
  void SumDepthwise(const Job& job, int64_t part) const;

  ConvShape shape_;
  Layout layout_;
  // Threads take a share of the pixels each and their sums are added, or a share of the weights.
  int64_t pixel_parts_;
  int64_t weight_parts_;
  Patches patches_;
};

}  // namespace snugfit::cpu
