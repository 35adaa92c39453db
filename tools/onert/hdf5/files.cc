#include "files.h"

#include <hdf5.h>

#include <array>
#include <limits>

#include "base/atomic_file.h"
#include "base/fail.h"
#include "snugfit/array.h"

namespace snugfit::tools {
namespace {

// Owns any of HDF5's objects.
class Handle {
 public:
  Handle(hid_t id, const std::string& failure) : id_(id) {
    if (id < 0) Reject("{}", failure);
  }
  ~Handle() { H5Idec_ref(id_); }
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;

  operator hid_t() const { return id_; }

 private:
  hid_t id_;
};

hid_t MemoryType(NNFW_TYPE type) {
  return std::array{H5T_NATIVE_FLOAT, H5T_NATIVE_INT32, H5T_NATIVE_UINT8, H5T_NATIVE_UINT8,
                    H5T_NATIVE_UINT8, H5T_NATIVE_INT64, H5T_NATIVE_INT8,  H5T_NATIVE_INT16}
      .at(type);
}

Handle OpenDataset(const std::string& path, size_t index) {
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  const Handle file(H5Fopen(path.c_str(), H5F_ACC_RDONLY, H5P_DEFAULT),
                    Format("cannot open {} as an HDF5 file", path));
  const std::string name = Format("value/{}", index);
  return {H5Dopen2(file, name.c_str(), H5P_DEFAULT), Format("{} has no {}", path, name)};
}

Shape ShapeOf(hid_t dataset) {
  const Handle space(H5Dget_space(dataset), "a dataset has no shape");
  std::array<hsize_t, H5S_MAX_RANK> sizes{};
  const int rank = H5Sget_simple_extent_dims(space, sizes.data(), nullptr);
  return {sizes.begin(), sizes.begin() + std::max(rank, 0)};
}

}  // namespace

Dims ReadHdf5Shape(const std::string& path, size_t index) {
  const Shape shape = ShapeOf(OpenDataset(path, index));
  if (ElementCount(shape) > std::numeric_limits<int32_t>::max()) {
    Reject("value/{} of {} is too large: {}", index, path, ToString(shape));
  }
  return {shape.begin(), shape.end()};
}

void ReadHdf5(const std::string& path, std::vector<Tensor>& tensors) {
  for (size_t index = 0; index < tensors.size(); ++index) {
    Tensor& tensor = tensors[index];
    const Handle dataset = OpenDataset(path, index);
    const Shape found = ShapeOf(dataset);
    const Shape wanted(tensor.info.dims, tensor.info.dims + tensor.info.rank);
    if (ElementCount(found) != ElementCount(wanted)) {
      Reject("value/{} of {} is {}, but the input is {}", index, path, ToString(found),
             ToString(wanted));
    }
    // HDF5 would convert between these too, and so hide a mix-up of real and quantised values.
    const Handle type(H5Dget_type(dataset), "a dataset has no type");
    const bool is_float = H5Tget_class(type) == H5T_FLOAT;
    if (is_float != (tensor.info.dtype == NNFW_TYPE_TENSOR_FLOAT32)) {
      Reject("value/{} of {} holds {}", index, path,
             is_float ? "floats, but the input takes integers; --force_float converts them"
                      : "no floats, but the input takes them");
    }
    if (H5Dread(dataset, MemoryType(tensor.info.dtype), H5S_ALL, H5S_ALL, H5P_DEFAULT,
                tensor.bytes.data()) < 0) {
      Reject("cannot read value/{} of {}", index, path);
    }
  }
}

void WriteHdf5(const std::string& path, const std::vector<Tensor>& tensors) {
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  const std::string failure = Format("cannot write {}", path);
  AtomicFile target(path);
  {
    const Handle file(
        H5Fcreate(target.temporary_path().c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT),
        failure);
    const Handle group(H5Gcreate2(file, "value", H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT), failure);
    for (size_t index = 0; index < tensors.size(); ++index) {
      const auto& [info, bytes] = tensors[index];
      const std::vector<hsize_t> sizes(info.dims, info.dims + info.rank);
      const Handle space(H5Screate_simple(info.rank, sizes.data(), nullptr), failure);
      const hid_t type = MemoryType(info.dtype);
      const hid_t stored = info.dtype == NNFW_TYPE_TENSOR_FLOAT32 ? H5T_IEEE_F32BE : type;
      const Handle dataset(H5Dcreate2(group, std::to_string(index).c_str(), stored, space,
                                      H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT),
                           failure);
      if (H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, bytes.data()) < 0) {
        Reject("{}", failure);
      }
    }
    if (H5Fflush(file, H5F_SCOPE_GLOBAL) < 0) Reject("{}", failure);
  }
  target.Commit();
}

}  // namespace snugfit::tools
