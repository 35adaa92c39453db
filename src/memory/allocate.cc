#include "base/fail.h"
#include "memory/greedy.h"
#include "memory/problem.h"
#include "snugfit/allocation.h"

namespace snugfit {
namespace {

Placement PlaceBest(const Problem& problem) {
  Placement wic = PlaceByWic(problem);
  Placement first_fit = PlaceByFirstFit(problem);
  return wic.height <= first_fit.height ? wic : first_fit;
}

Placement Place(const Problem& problem, const AllocationOptions& options) {
  switch (options.planner) {
    case Planner::kBest:
      return PlaceBest(problem);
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
