#pragma once

#include <string>

#include "base/input_file.h"
#include "tensor.h"

namespace snugfit::tools {

// Tensor i is the file PREFIX.i, with no header.
void ReadRaw(const std::string& prefix, std::vector<Tensor>& tensors);
void WriteRaw(const std::string& prefix, const std::vector<Tensor>& tensors);

// A file with no header that holds all samples of one tensor, then all of the next.
class RawSamples {
 public:
  // Each of `infos` is a batch of `batch` samples.
  RawSamples(const std::string& path, const std::vector<nnfw_tensorinfo>& infos, int64_t batch);

  int64_t count() const { return count_; }
  std::vector<Tensor>& tensors() { return tensors_; }
  // Fills the tensors with the batch that begins at sample `first`.
  void Read(int64_t first);

 private:
  InputFile file_;
  std::vector<Tensor> tensors_;
  int64_t batch_;
  int64_t count_ = 0;
};

}  // namespace snugfit::tools
