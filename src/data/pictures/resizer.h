#pragma once

#include <span>
#include <vector>

#include "data/pictures/decoder.h"

namespace snugfit {

// Stretches a picture to a model's form with a triangle filter that widens as the picture shrinks,
// as Pillow's bilinear one does. Each row is added to the result as it comes, so the picture is
// never held.
class Resizer {
 public:
  Resizer(const DecodedRows& source, const PictureForm& form);
  static int64_t CountBytes(const DecodedRows& source, const PictureForm& form);

  void AddRow(int64_t row, const uint8_t* pixels);
  // Upright, and in the form's channels and layout.
  void Finish(std::span<uint8_t> target) const;

 private:
  // For each place along an axis, the run of source pixels that it is a mean of.
  struct Taps {
    struct Run {
      int64_t first;
      int64_t count;
      int64_t weights;  // where they start
    };

    Taps(int64_t source_size, double exact_size, int64_t size);

    std::vector<Run> runs;
    std::vector<float> weights;
  };

  // `Pixel` holds a pixel's channels, and perhaps a lane to spare.
  template <class Pixel>
  void Narrow();
  const float* UprightPixel(int64_t y, int64_t x) const;

  DecodedRows source_;
  PictureForm form_;
  Taps down_;
  Taps across_;
  // The latest row, before and after. Both have room for a vector that starts at their last pixel.
  std::vector<float> widened_;
  std::vector<float> narrowed_;
  std::vector<float> sums_;  // rows as long as `narrowed_`
};

}  // namespace snugfit
