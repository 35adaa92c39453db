#pragma once

#include "formats/model_file.h"
#include "snugfit/model.h"

namespace snugfit {

// A head with Glorot-uniform weights: in place of the model's classifier, or after a backbone that
// has none.
NewHead MakeHead(const Model& model, int64_t classes, uint64_t seed, const InputShapes& shapes);

}  // namespace snugfit
