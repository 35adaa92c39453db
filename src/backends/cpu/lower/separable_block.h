#pragma once

#include "backends/cpu/lower/conv_shape.h"
#include "backends/cpu/lower/epilogue.h"

namespace snugfit::cpu {

// A depthwise layer does little with each float, so on large images it and its neighbours wait for
// memory. Where no gradient needs what passes between them, they run as one step, on a band of rows
// at a time that stays in cache: a convolution, the depthwise layer and a 1x1 convolution, or the
// first or last two of those.
//
// `epilogue` has taken in the followers of the convolution `first`. If that starts such a block,
// this has it take in the rest, and gives the task.
std::optional<Task> FuseSeparableBlock(const ConvShape& first, Lowering& lowering,
                                       Epilogue& epilogue);

}  // namespace snugfit::cpu
