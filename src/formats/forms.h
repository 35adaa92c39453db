#pragma once

#include "graph/graph.h"
#include "snugfit/tensor_form.h"

// Between a tensor as the file declares it, `own`, and the form in which the caller holds it.

namespace snugfit {

TensorInfo InForm(TensorInfo own, TensorForm form);
Value FromForm(Value held, const TensorInfo& own, TensorForm form);
Value ToForm(Value value, const TensorInfo& own, TensorForm form);

}  // namespace snugfit
