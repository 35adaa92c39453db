#pragma once

#include <string>
#include <vector>

namespace snugfit {

// How pixels from 0 to 255 become a model's input: (pixel - mean) / deviation. Each has one number,
// or one for each channel.
struct PixelScaling {
  std::vector<float> mean;
  std::vector<float> deviation;

  bool operator==(const PixelScaling&) const = default;
};

// A range such as "0..1" or "-1..1", "imagenet", or "MEAN/DEVIATION" with commas between channels.
PixelScaling ParsePixelScaling(const std::string& text);

}  // namespace snugfit
