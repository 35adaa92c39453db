// Takes the place of files.cc where HDF5 is not installed.

#include "base/fail.h"
#include "files.h"

namespace snugfit::tools {
namespace {

[[noreturn]] void RefuseHdf5(const std::string& path) {
  Reject("cannot use {}: this program was built without HDF5; use --load:raw and --dump:raw", path);
}

}  // namespace

Dims ReadHdf5Shape(const std::string& path, size_t /*index*/) { RefuseHdf5(path); }
void ReadHdf5(const std::string& path, std::vector<Tensor>& /*tensors*/) { RefuseHdf5(path); }
void WriteHdf5(const std::string& path, const std::vector<Tensor>& /*tensors*/) {
  RefuseHdf5(path);
}

}  // namespace snugfit::tools
