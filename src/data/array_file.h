#pragma once

#include <map>
#include <string>

#include "data/stored_array.h"

namespace snugfit {

using NamedArrays = std::map<std::string, StoredArray>;

// The arrays of an .npz, or under `lone_name` that of an .npy or IDX file, plain or gzip. The
// content tells which it is. Strings in "y" are labels. Sizes and checksums are verified here, and
// errors name the path.
NamedArrays OpenArrayFile(const std::string& path, const std::string& lone_name);

// Whether the file begins as one of those does.
bool IsArrayFile(const std::string& path);

}  // namespace snugfit
