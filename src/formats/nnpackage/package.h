#pragma once

#include <memory>
#include <string>

#include "formats/model_file.h"

namespace snugfit {

// A folder of TFLite or Circle models, which its metadata/MANIFEST may connect into one.
std::unique_ptr<ModelFile> OpenNnpackage(const std::string& folder);

}  // namespace snugfit
