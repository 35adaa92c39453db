#include "base/fail.h"
#include "memory/best.h"
#include "memory/greedy.h"
#include "memory/problem.h"
#include "snugfit/allocation.h"

namespace snugfit {
namespace {

Placement Place(const Problem& problem, const AllocationOptions& options) {
  switch (options.planner) {
    case Planner::kBest:
      return PlaceBest(problem, options.capacity.value_or(0), options.effort);
    case Planner::kWic:
      return PlaceByWic(problem);
    case Planner::kFirstFit:
      return PlaceByFirstFit(problem);
    case Planner::kBump:
      return PlaceByBump(problem);
  }
  Reject("there is no planner {}", static_cast<int>(options.planner));
}

}  // namespace

Allocation Allocate(std::span<const Block> blocks, const AllocationOptions& options) {
  const Problem problem = MakeProblem(blocks, options.alignment);
  const Placement placement = Place(problem, options);
  Allocation allocation{std::vector<int64_t>(blocks.size()), placement.height, problem.lower_bound};
  for (size_t i = 0; i < problem.block.size(); ++i) {
    allocation.offsets[problem.block[i]] = placement.offsets[i];
  }
  return allocation;
}

}  // namespace snugfit
