#include "memory/best.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "memory/greedy.h"
#include "memory/search.h"

namespace snugfit {
namespace {

constexpr int kSearchesPerRound = 5;

Placement BestGreedy(const Problem& problem) {
  Placement best = PlaceLongestFirst(problem);
  if (best.height == problem.lower_bound) return best;
  for (const auto place : {PlaceByWic, PlaceByFirstFit}) {
    Placement placement = place(problem);
    if (placement.height < best.height) best = std::move(placement);
  }
  return best;
}

// Every height worth trying is a sum of sizes, and so a multiple of this.
int64_t Granule(const Problem& problem) {
  int64_t granule = 0;
  for (const Item& item : problem.items) granule = std::gcd(granule, item.size);
  return granule;
}

// Enough for a search to place every item a few times.
int64_t FirstShare(const Problem& problem) {
  return std::ssize(problem.items) * (std::ssize(problem.load) + 2000);
}

// Each round aims at the bound and then bisects between its last miss and the best height, with
// twice the effort of the round before. `goal` and `effort` decide only where this sequence stops.
Placement Lower(const Problem& problem, Placement best, int64_t goal, int64_t effort) {
  const int64_t granule = Granule(problem);
  int64_t bound = problem.lower_bound;
  uint32_t seed = 0;
  const auto unfinished = [&] { return effort > 0 && best.height > std::max(goal, bound); };
  for (int64_t share = FirstShare(problem); unfinished(); share += std::min(share, effort)) {
    int64_t miss = bound;
    for (int i = 0; i < kSearchesPerRound && unfinished(); ++i) {
      const int64_t target = i == 0 ? bound : miss + (best.height - miss) / granule / 2 * granule;
      if (target >= best.height) break;
      SearchResult result = SearchPlacement(problem, target, std::min(share, effort), ++seed);
      effort -= result.work;
      if (result.impossible) bound = target + granule;
      if (result.placement) {
        best = *std::move(result.placement);
      } else {
        miss = target + granule;
      }
    }
  }
  return best;
}

}  // namespace

Placement PlaceBest(const Problem& problem, int64_t capacity, int64_t effort) {
  Placement best = BestGreedy(problem);
  if (problem.lower_bound <= capacity && capacity < best.height) {
    SearchResult result = SearchPlacement(problem, capacity, effort, /*seed=*/1);
    if (result.placement) return *std::move(result.placement);
  }
  return Lower(problem, std::move(best), capacity, effort);
}

}  // namespace snugfit
