#pragma once

#include <optional>
#include <string>

#include "snugfit/pixel_scaling.h"

namespace snugfit {

// What a file says of its first input and its first output, beside the computation. In a change to
// a file, what is unset stays as it is.
struct Annotations {
  std::optional<std::string> labels;  // a line for each class; empty to remove them
  std::optional<PixelScaling> pixels;
  std::optional<std::string> feature_names;  // a line for each number of the input
};

// A file's labels are read whole. This holds those of any vocabulary.
inline constexpr int64_t kMostLabelBytes = int64_t{16} << 20;

}  // namespace snugfit
