#pragma once

#include <cstdint>
#include <limits>
#include <vector>

#include "memory/problem.h"

namespace snugfit {

// A partial placement that grows from the bottom up. Each section has a level, below which every
// byte is either used or given up. Every change can be taken back, the latest first.
class Skyline {
 public:
  // The level beside a stretch where no unplaced item reaches across.
  static constexpr int64_t kNoRim = std::numeric_limits<int64_t>::max();

  explicit Skyline(const Problem& problem);

  bool complete() const { return unplaced_count_ == 0; }
  bool placed(int32_t item) const { return offsets_[item] != kUnplaced; }
  int64_t level(int32_t section) const { return sections_[section].level; }
  int64_t unplaced_bytes(int32_t section) const { return sections_[section].unplaced_bytes; }
  // Whether the byte at the section's level has been given up.
  bool closed(int32_t section) const { return sections_[section].closed_level == level(section); }
  // The first of the items that begin in this section or later. Items are sorted by that.
  int32_t first_item(int32_t section) const { return sections_[section].first_item; }

  // The longest stretch around `section` that is flat and tied together by unplaced items.
  Stretch PlateauAt(int32_t section) const;
  // The lower of the levels on either side.
  int64_t Rim(Stretch plateau) const;
  // The plateau and the sections that its rim depends on.
  Stretch WithRim(Stretch plateau) const;

  // The skyline must be flat under the item.
  void Place(int32_t item);
  void Unplace(int32_t item);
  void SetLevel(Stretch stretch, int64_t level);
  // Returns what Reopen() needs.
  int64_t Close(int32_t section);
  void Reopen(int32_t section, int64_t closed_level);

  Placement ToPlacement() const;

 private:
  static constexpr int64_t kUnplaced = -1;

  struct Section {
    int64_t level = 0;
    int64_t closed_level = -1;
    int64_t unplaced_bytes = 0;
    int32_t ties = 0;  // unplaced items that are live in the previous section as well
    int32_t first_item = 0;
  };

  bool Tied(int32_t section) const { return sections_[section].ties > 0; }
  // `count` is 1 to put the item on the skyline and -1 to take it off.
  void Stack(const Item& item, int count);

  const std::vector<Item>& items_;
  std::vector<Section> sections_;  // and an empty one after the last
  std::vector<int64_t> offsets_;
  int32_t unplaced_count_;
};

}  // namespace snugfit
