#pragma once

#include "backends/cpu/kernels/bf16.h"
#include "backends/cpu/lower/conv_shape.h"
#include "backends/cpu/lower/patches.h"

namespace snugfit::cpu {

// A convolution, or its input gradient, on the GEMM core: patches x weights. The gradient needs the
// weights transposed, and makes each piece as it goes, so that no second copy of them is kept.
// With `bf16` kernels, each block of the source and each piece of the weights is rounded likewise.
class GemmConv {
 public:
  GemmConv(const ConvShape& shape, bool is_gradient, int threads, const Bf16Kernels* bf16);

  int64_t thread_scratch_bytes() const;
  double work() const { return work_; }
  void Run(const KernelCall& call, const float* source, const float* weights,
           const Sink& sink) const;
  // Some whole rows of a convolution's output, on this thread. `sink` starts at the first of them.
  void RunPixels(Interval pixels, const float* source, const float* weights, const Sink& sink,
                 std::byte* scratch) const;

 private:
  struct Job;
  void MultiplyPanels(const Patches& patches, const Patches::Block& block, Interval panels,
                      const float* weights, const Sink& sink, std::byte* scratch) const;
  void MultiplyBlock(const Job& job, int64_t group, int64_t column) const;
  void MultiplyRounded(const Job& job, const RowMajorA& a, const float* panel, int64_t columns,
                       const Sink& sink) const;
  // What the pass after this one will transpose.
  Upcoming WeightsAfter(const Job& job, int64_t group, int64_t column, Interval pass) const;
  void TransposeWeights(const Job& job, int64_t group, int64_t column, Interval depth) const;

  bool is_gradient_;
  const Bf16Kernels* bf16_;  // null for float32
  Layout weights_;
  Layout product_;           // the panels of the result: of the weights, or of their transpose
  int64_t source_channels_;  // in a group
  int64_t column_parts_ = 1;
  std::vector<Patches> sweeps_;
  int64_t patch_scratch_bytes_ = 0;
  int64_t rounded_bytes_ = 0;
  double work_;
};

}  // namespace snugfit::cpu
