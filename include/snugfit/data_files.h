#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "snugfit/dataset.h"
#include "snugfit/model.h"

namespace snugfit {

// Each kind of data reads its own part.
struct DataOptions {
  // Arrays: a file with "y", for an .npy or IDX file.
  std::optional<std::string> labels_path;

  // Pictures. The scaling is needed unless the model has one, or takes uint8.
  std::optional<PixelScaling> pixels;
  bool flip = false;  // training sees half of the pictures mirrored
  bool crop = false;  // training sees each moved by up to an eighth of its width and height
  InputShapes shapes;
  int threads = 0;  // as in RuntimeOptions; up to four of them decode

  // Tables. The input is the columns that the model names, or else all that are in neither list.
  std::vector<std::string> label_columns;  // class numbers or names, or values to predict
  std::vector<std::string> ignored_columns;
  std::optional<char> decimal_mark;  // '.' or ','; needed only where the numbers do not tell
};

// Opens data in the form that the model takes: a folder with a folder of JPEG or PNG pictures for
// each class, a single picture, a CSV file, or arrays.
std::unique_ptr<Dataset> OpenDataset(const std::string& path, const Model& model,
                                     const DataOptions& options = {});

// The model with the data's pixel scaling and feature names and, unless it has labels, with the
// data's in sorted order. A Trainer does this to its model, so that they are saved with it.
Model DescribedBy(const Dataset& data, Model model);

// Whether the file begins as a JPEG or PNG picture does.
bool IsPicture(const std::string& path);

}  // namespace snugfit
