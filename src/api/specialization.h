#pragma once

#include "api/import.h"
#include "api/workspace.h"

namespace snugfit {

// A session's plan for some input types, and for the data on which its structure rests.
class Specialization {
 public:
  struct Request {
    std::span<const ArrayView> inputs;
    bool with_data = true;
    bool resizes = false;  // see Session::AllowResizing()
  };

  Specialization(const Model& model, const Request& request, const RuntimeOptions& options,
                 ThreadPool& pool);

  Workspace& workspace() { return workspace_; }
  std::vector<TensorType> OutputTypes() const;
  bool Takes(std::span<const ArrayView> inputs) const {
    return std::ranges::equal(inputs, input_types_, {}, &ArrayView::type);
  }
  bool fits_any_data() const { return imported_.guards.empty() && !imported_.takes_both_branches; }

  // False if these inputs give the model another structure. `traced` says that it was made for
  // them. `buffers` are as for Session::RunInto(), or none.
  bool Run(std::span<const ArrayView> inputs, std::span<const std::span<std::byte>> buffers,
           bool traced);
  // Of the latest run, and those of them that had no buffer.
  const std::vector<ArrayView>& outputs() const { return outputs_; }
  const std::vector<Array>& own_outputs() const { return own_outputs_; }

 private:
  ImportedGraph Import(const Model& model, const Request& request);
  Graph Build(int64_t micro_batch) const;
  TensorType OutputType(size_t index) const;
  int64_t OutsideBytes() const;
  void PlaceOutputs(std::span<const std::span<std::byte>> buffers);

  int64_t samples_ = 1;  // stacked on a batch axis that the file fixes at 1
  ImportedGraph imported_;
  Workspace workspace_;
  std::vector<TensorType> input_types_;
  std::vector<ArrayView> outputs_;
  std::vector<std::span<std::byte>> targets_;  // the same bytes
  std::vector<Array> own_outputs_;
};

}  // namespace snugfit
