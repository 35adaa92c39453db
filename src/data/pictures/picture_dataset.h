#pragma once

#include "data/pictures/decoder.h"
#include "snugfit/dataset.h"

namespace snugfit {

struct PictureSettings {
  PictureForm form;
  Shape sample_shape;                  // the form, as the model spells it
  std::optional<PixelScaling> pixels;  // without it, samples are uint8
  bool flip = false;
  bool crop = false;
  int threads = 1;
};

// The columns "x" and, for a folder, "y".
std::unique_ptr<Dataset> OpenPictures(const std::string& path, const PictureSettings& settings);

}  // namespace snugfit
