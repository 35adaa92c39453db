#pragma once

#include "nnfw/nnfw_experimental.h"
#include "snugfit/custom_operator.h"

namespace snugfit::capi {

CustomOperator WrapCustomKernel(nnfw_custom_eval eval);

}  // namespace snugfit::capi
