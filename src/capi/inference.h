#pragma once

#include <optional>

#include "capi/entry_point.h"
#include "snugfit/session.h"

namespace snugfit::capi {

// A prepared entry point, and the buffers that are bound to it.
class Inference {
 public:
  // `entry` must outlive it. With `owns_outputs`, an output needs no buffer.
  Inference(const EntryPoint& entry, const RuntimeOptions& options, bool owns_outputs);

  void BindInput(size_t index, std::span<const std::byte> buffer);
  void BindOutput(size_t index, std::span<std::byte> buffer);
  void Unbind();

  void Run();
  const TensorType& OutputType(size_t index) const;
  // Where the latest run has left an output.
  const std::byte* OutputData(size_t index) const;

  // Plans anew, and keeps the buffers.
  void Reopen(const RuntimeOptions& options);
  void ReleaseTransientMemory() { session_.ReleaseTransientMemory(); }

 private:
  void ViewInput(size_t index);
  void RequireRoom(size_t index) const;

  const EntryPoint& entry_;
  bool owns_outputs_;
  Session session_;
  std::vector<std::span<const std::byte>> input_buffers_;
  std::vector<std::span<std::byte>> output_buffers_;
  std::vector<ArrayView> inputs_;
  std::vector<TensorType> prepared_types_;  // of the outputs
  std::vector<ArrayView> outputs_;
};

// What an Inference would take, with an open batch at one sample.
MemoryReport DescribeInference(const EntryPoint& entry, const RuntimeOptions& options);

}  // namespace snugfit::capi
