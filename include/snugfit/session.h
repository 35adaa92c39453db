#pragma once

#include <memory>
#include <span>
#include <vector>

#include "snugfit/memory_report.h"
#include "snugfit/model.h"

namespace snugfit {

// Runs a model. A new input shape gets a new plan, and recent plans are kept. One thread at a time.
class Session {
 public:
  explicit Session(Model model, RuntimeOptions options = {});
  ~Session();
  Session(Session&&) noexcept;
  Session& operator=(Session&&) noexcept;

  // Inputs and outputs are in the model's order. Where the file fixes a batch of 1, any number of
  // samples may be given. With types that were seen before, it allocates nothing. The result is
  // valid until the next call.
  const std::vector<Array>& Run(std::span<const ArrayView> inputs);

  // Plans for these shapes, and allocates no arena.
  MemoryReport DescribeMemory(const InputShapes& shapes = {});

  // Gives back all but the weights, until the next run.
  void ReleaseTransientMemory();

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

// The input types with which a model runs on one sample: open batch axes are 1, and any other open
// axis must be given in `shapes`.
std::vector<TensorType> SampleInputTypes(const Model& model, const InputShapes& shapes = {});

}  // namespace snugfit
