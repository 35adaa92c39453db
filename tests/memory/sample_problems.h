#pragma once

#include <cstdint>
#include <vector>

#include "snugfit/allocation.h"

namespace snugfit {

// Unrelated lifetimes within [0, duration), with sizes from 0 to `largest_size`.
std::vector<Block> RandomBlocks(uint32_t seed, int count, int duration, int64_t largest_size);

// A rectangle of `height` bytes, filled without a gap by about `count` blocks in shuffled order.
std::vector<Block> PerfectPacking(uint32_t seed, int count, int64_t height);

// Exactly `load` bytes are live at every time, which often leaves no way to meet the lower bound.
std::vector<Block> EvenlyLoaded(uint32_t seed, int duration, int64_t load);

// A forward and a backward pass: saved activations and masks, skip connections, gradients and
// scratch. Every third seed recomputes its activations in segments. Makes about 6 blocks a layer.
std::vector<Block> TrainingStep(uint32_t seed, int layer_count);

}  // namespace snugfit
