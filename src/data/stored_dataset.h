#pragma once

#include "data/array_file.h"
#include "snugfit/dataset.h"

namespace snugfit {

std::unique_ptr<Dataset> MakeStoredDataset(const NamedArrays& arrays);

// Throws unless the dataset has that column, with those elements.
void RequireElements(const Dataset& dataset, int column, int64_t first, int64_t count);

}  // namespace snugfit
