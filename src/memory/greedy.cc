#include "memory/greedy.h"

#include <algorithm>
#include <numeric>

namespace snugfit {
namespace {

struct PlacedItem {
  Item item;
  int64_t offset;
};

// `placed` is sorted by offset.
int64_t LowestGap(std::span<const PlacedItem> placed, const Item& item) {
  int64_t offset = 0;
  for (const PlacedItem& other : placed) {
    if (offset + item.size <= other.offset) break;
    if (item.life.Meets(other.item.life)) offset = std::max(offset, other.offset + other.item.size);
  }
  return offset;
}

// Takes the items by descending priority, and equal ones in the order of their claims.
Placement PlaceInLowestGaps(const Problem& problem, int64_t (*priority)(const Item&)) {
  std::vector<int32_t> order(problem.items.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](int32_t i) { return -priority(problem.items[i]); });

  Placement placement{std::vector<int64_t>(order.size())};
  std::vector<PlacedItem> placed;
  for (const int32_t i : order) {
    const Item& item = problem.items[i];
    const int64_t offset = LowestGap(placed, item);
    placed.insert(std::ranges::upper_bound(placed, offset, {}, &PlacedItem::offset),
                  {item, offset});
    placement.offsets[i] = offset;
    placement.height = std::max(placement.height, offset + item.size);
  }
  return placement;
}

}  // namespace

Placement PlaceByBump(const Problem& problem) {
  Placement placement;
  for (const Item& item : problem.items) {
    placement.offsets.push_back(placement.height);
    placement.height += item.size;
  }
  return placement;
}

Placement PlaceByFirstFit(const Problem& problem) {
  return PlaceInLowestGaps(problem, [](const Item&) { return int64_t{0}; });
}

Placement PlaceByWic(const Problem& problem) {
  return PlaceInLowestGaps(problem, [](const Item& item) { return item.size; });
}

Placement PlaceLongestFirst(const Problem& problem) {
  return PlaceInLowestGaps(problem, [](const Item& item) { return int64_t{item.life.length()}; });
}

}  // namespace snugfit
