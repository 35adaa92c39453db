#pragma once

#include <span>

namespace snugfit {

// Rounds weights that one output adds up to multiples of `step`, so that their sum is off by half a
// step at most. Those nearest to a tie give way, and none leaves the range of the others.
//
// A file's weights start on the grid, so rounding each alone would undo a small update altogether.
void RoundKeepingSum(std::span<float> weights, float step);

}  // namespace snugfit
