#pragma once

#include <string>

#include "../tensor.h"

// Tensor i is the dataset "value/i".

namespace snugfit::tools {

Dims ReadHdf5Shape(const std::string& path, size_t index);
void ReadHdf5(const std::string& path, std::vector<Tensor>& tensors);
void WriteHdf5(const std::string& path, const std::vector<Tensor>& tensors);

}  // namespace snugfit::tools
