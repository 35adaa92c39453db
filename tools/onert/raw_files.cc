#include "raw_files.h"

#include <print>

#include "base/atomic_file.h"
#include "base/fail.h"

namespace snugfit::tools {

void ReadRaw(const std::string& prefix, std::vector<Tensor>& tensors) {
  for (size_t index = 0; index < tensors.size(); ++index) {
    const InputFile file(Format("{}.{}", prefix, index));
    if (file.size() != std::ssize(tensors[index].bytes)) {
      Reject("{} has {} bytes, but input {} takes {}", file.path(), file.size(), index,
             tensors[index].bytes.size());
    }
    file.Read(0, tensors[index].bytes);
  }
}

void WriteRaw(const std::string& prefix, const std::vector<Tensor>& tensors) {
  for (size_t index = 0; index < tensors.size(); ++index) {
    const std::string path = Format("{}.{}", prefix, index);
    AtomicFile file(path);
    file.Write(tensors[index].bytes);
    file.Commit();
    std::print("{} is generated.\n", path);
  }
}

RawSamples::RawSamples(const std::string& path, const std::vector<nnfw_tensorinfo>& infos,
                       int64_t batch)
    : file_(path), tensors_(infos.begin(), infos.end()), batch_(batch) {
  int64_t sample_bytes = 0;
  for (const Tensor& tensor : tensors_) sample_bytes += std::ssize(tensor.bytes) / batch;
  if (sample_bytes == 0 || file_.size() % sample_bytes != 0) {
    Reject("{} has {} bytes, which is no whole number of samples of {}", path, file_.size(),
           sample_bytes);
  }
  count_ = file_.size() / sample_bytes;
}

void RawSamples::Read(int64_t first) {
  int64_t start = 0;
  for (Tensor& tensor : tensors_) {
    const int64_t sample_bytes = std::ssize(tensor.bytes) / batch_;
    file_.Read(start + first * sample_bytes, tensor.bytes);
    start += count_ * sample_bytes;
  }
}

}  // namespace snugfit::tools
