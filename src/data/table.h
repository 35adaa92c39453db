#pragma once

#include <optional>
#include <string>
#include <vector>

#include "data/array_file.h"

namespace snugfit {

struct TableSettings {
  std::vector<std::string> label_columns;
  std::vector<std::string> ignored_columns;
  std::optional<char> decimal_mark;
  // Of one row's inputs. With an open axis, they are a vector of any length.
  TensorType sample;
  // The columns that the model was tuned on. A table with none of them is taken in its own order.
  std::vector<std::string> feature_names;
};

// Parses a CSV file once, into spill files: "x" and "y".
NamedArrays ReadTable(const std::string& path, const TableSettings& settings);

}  // namespace snugfit
