#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "snugfit/allocation.h"

namespace snugfit {

// The sections [begin, end).
struct Stretch {
  int32_t begin, end;

  int32_t length() const { return end - begin; }
  bool Meets(Stretch other) const { return begin < other.end && other.begin < end; }
  Stretch Hull(Stretch other) const {
    return {std::min(begin, other.begin), std::max(end, other.end)};
  }
};

struct Item {
  Stretch life;
  int64_t size;
};

// Blocks as the planners see them. Sizes are aligned, and their sum does not overflow. Time is
// reduced to sections, one for each largest set of blocks that are live together.
struct Problem {
  std::vector<Item> items;     // the blocks that have a size, in the order of their claims
  std::vector<int32_t> block;  // for each item, the block it stands for
  std::vector<int64_t> load;   // for each section, the sum of live bytes
  int64_t lower_bound = 0;     // the largest load
};

// An offset for each item of a problem.
struct Placement {
  std::vector<int64_t> offsets;
  int64_t height = 0;
};

// Refuses negative sizes, empty lifetimes, overflow and more than kMaxBlocks.
Problem MakeProblem(std::span<const Block> blocks, int64_t alignment);

}  // namespace snugfit
