#include <algorithm>
#include <map>
#include <tuple>

#include "base/fail.h"
#include "snugfit/allocation.h"

namespace snugfit {
namespace {

void CheckEachBlock(std::span<const Block> blocks, const Allocation& allocation,
                    int64_t alignment) {
  for (size_t i = 0; i < blocks.size(); ++i) {
    const int64_t offset = allocation.offsets[i];
    if (offset < 0 || offset > allocation.arena_bytes ||
        blocks[i].size > allocation.arena_bytes - offset) {
      Fail(ErrorCode::kInternal, "block {} of {} bytes at {} lies outside the arena of {} bytes", i,
           blocks[i].size, offset, allocation.arena_bytes);
    }
    if (offset % alignment != 0) {
      Fail(ErrorCode::kInternal, "block {} at {} is not aligned to {}", i, offset, alignment);
    }
  }
}

// Replays the claims and releases, comparing each claim with its live neighbours.
void CheckNoOverlap(std::span<const Block> blocks, std::span<const int64_t> offsets) {
  std::vector<std::tuple<int64_t, bool, size_t>> events;  // at one time, releases sort first
  for (size_t i = 0; i < blocks.size(); ++i) {
    if (blocks[i].size <= 0 || blocks[i].lower >= blocks[i].upper) continue;
    events.emplace_back(blocks[i].lower, true, i);
    events.emplace_back(blocks[i].upper, false, i);
  }
  std::ranges::sort(events);

  std::map<int64_t, size_t> live_by_end;
  for (const auto& [time, is_claim, i] : events) {
    const int64_t end = offsets[i] + blocks[i].size;
    if (!is_claim) {
      live_by_end.erase(end);
      continue;
    }
    const auto next = live_by_end.upper_bound(offsets[i]);
    if (next != live_by_end.end() && offsets[next->second] < end) {
      Fail(ErrorCode::kInternal, "blocks {} and {} overlap at time {}", next->second, i, time);
    }
    live_by_end.emplace(end, i);
  }
}

}  // namespace

void ValidateAllocation(std::span<const Block> blocks, const Allocation& allocation,
                        int64_t alignment) {
  if (alignment < 1) Reject("cannot check an alignment of {}: it must be at least 1", alignment);
  if (allocation.offsets.size() != blocks.size()) {
    Fail(ErrorCode::kInternal, "there are {} offsets for {} blocks", allocation.offsets.size(),
         blocks.size());
  }
  CheckEachBlock(blocks, allocation, alignment);
  CheckNoOverlap(blocks, allocation.offsets);
  if (allocation.lower_bound_bytes > allocation.arena_bytes) {
    Fail(ErrorCode::kInternal, "the lower bound {} exceeds the arena of {} bytes",
         allocation.lower_bound_bytes, allocation.arena_bytes);
  }
}

}  // namespace snugfit
