#pragma once

#include "backends/program.h"
#include "snugfit/precision.h"

namespace snugfit {

struct LowerOptions {
  int threads = 1;            // that share each operator of a micro-batch
  int64_t micro_batches = 1;  // in a step
  Precision precision = Precision::kFloat32;
};

// Kernels and layouts for one kind of processor. Autodiff, scheduling and memory are not its job.
class Backend {
 public:
  virtual ~Backend() = default;

  // Fuses nodes into steps and reports their layouts, scratch, aliasing and cost. It allocates no
  // tensor, so many candidates can be lowered to choose among them.
  virtual Program Lower(const Graph& graph, const LowerOptions& options) const = 0;
};

}  // namespace snugfit
