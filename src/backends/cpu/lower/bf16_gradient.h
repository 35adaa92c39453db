#pragma once

#include "backends/cpu/kernels/bf16.h"
#include "backends/cpu/lower/conv_shape.h"
#include "backends/cpu/lower/gradient_job.h"
#include "backends/cpu/lower/patches.h"

namespace snugfit::cpu {

// A weight gradient, patches' x dy, in bfloat16. Its depth runs over the pixels, so both operands
// are copied with their pixels in pairs: a slab of the patches, and for it each panel of dy.
class Bf16Gradient {
 public:
  Bf16Gradient(const ConvShape& shape, int64_t pixel_parts, const Bf16Kernels& kernels);

  int64_t thread_scratch_bytes() const;
  double work() const;
  void operator()(GradientJob job) const;

 private:
  void SumSlab(const GradientJob& job, const Patches::Block& block, int64_t group,
               Interval rows) const;
  int64_t slab_words() const { return std::ssize(pair_offsets_) * slab_stride_; }

  ConvShape shape_;
  Layout layout_;
  Patches patches_;
  const Bf16Kernels* kernels_;
  int64_t slab_stride_;  // words from one pair of pixels to the next
  // The slab as the GEMM core's A: a row for each row of the weights, a run for each pair.
  std::vector<int32_t> row_offsets_;
  std::vector<int32_t> pair_offsets_;
};

}  // namespace snugfit::cpu
