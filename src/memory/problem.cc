#include "memory/problem.h"

#include <algorithm>
#include <numeric>

#include "base/arithmetic.h"
#include "base/fail.h"

namespace snugfit {
namespace {

void CheckBlocks(std::span<const Block> blocks, int64_t alignment) {
  if (alignment < 1) Reject("the alignment is {}, but must be at least 1", alignment);
  if (blocks.size() > kMaxBlocks) {
    Reject("there are {} blocks, but at most {} can be planned", blocks.size(), kMaxBlocks);
  }
  int64_t total_bytes = 0;
  for (size_t i = 0; i < blocks.size(); ++i) {
    const auto [lower, upper, size] = blocks[i];
    if (size < 0) Reject("block {} has the negative size {}", i, size);
    if (lower >= upper) Reject("block {} ends at {}, not after its start at {}", i, upper, lower);
    total_bytes = CheckedAdd(total_bytes, CheckedAdd(size, alignment));
  }
}

// A section ends wherever a release directly follows a claim.
std::vector<int64_t> SectionEnds(std::span<const Block> blocks, std::span<const int32_t> claims) {
  std::vector<int64_t> releases;
  releases.reserve(claims.size());
  for (const int32_t block : claims) releases.push_back(blocks[block].upper);
  std::ranges::sort(releases);
  std::vector<int64_t> ends;
  for (const int32_t block : claims) {
    const int64_t end = *std::ranges::upper_bound(releases, blocks[block].lower);
    if (ends.empty() || ends.back() != end) ends.push_back(end);
  }
  return ends;
}

}  // namespace

Problem MakeProblem(std::span<const Block> blocks, int64_t alignment) {
  CheckBlocks(blocks, alignment);
  Problem problem;
  for (int32_t i = 0; i < blocks.size(); ++i) {
    if (blocks[i].size > 0) problem.block.push_back(i);
  }
  std::ranges::stable_sort(problem.block, {}, [&](int32_t i) { return blocks[i].lower; });

  const std::vector<int64_t> ends = SectionEnds(blocks, problem.block);
  const auto sections_before = [&](int64_t time) -> int32_t {
    return std::ranges::upper_bound(ends, time) - ends.begin();
  };
  std::vector<int64_t> change(ends.size() + 1);
  for (const int32_t i : problem.block) {
    const Item item{{sections_before(blocks[i].lower), sections_before(blocks[i].upper)},
                    RoundUp(blocks[i].size, alignment)};
    change[item.life.begin] += item.size;
    change[item.life.end] -= item.size;
    problem.items.push_back(item);
  }
  std::partial_sum(change.begin(), change.end() - 1, std::back_inserter(problem.load));
  if (!problem.load.empty()) problem.lower_bound = std::ranges::max(problem.load);
  return problem;
}

}  // namespace snugfit
