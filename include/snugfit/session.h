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

  // The same, with each output written to its buffer; one whose buffer is too small goes to the
  // session's memory. The result says where each is. In both calls, kernels work in place on
  // inputs and outputs that are aligned to their elements and do not overlap.
  const std::vector<ArrayView>& RunInto(std::span<const ArrayView> inputs,
                                        std::span<const std::span<std::byte>> buffers);

  // Plans for inputs of these types and loads the weights, as their first run would, and returns
  // the outputs' types. Throws kNeedsInput if those depend on the inputs' data.
  std::vector<TensorType> Prepare(const std::vector<TensorType>& inputs);

  // From now on inputs may have other shapes than the file declares, if its operators take them.
  void AllowResizing();

  // Plans for these shapes, and allocates no arena.
  MemoryReport DescribeMemory(const InputShapes& shapes = {});
  MemoryReport DescribeMemoryFor(const std::vector<TensorType>& inputs);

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
