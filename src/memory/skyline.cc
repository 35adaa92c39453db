#include "memory/skyline.h"

#include <algorithm>
#include <utility>

namespace snugfit {

Skyline::Skyline(const Problem& problem)
    : items_(problem.items),
      sections_(problem.load.size() + 1),
      offsets_(items_.size(), kUnplaced),
      unplaced_count_(items_.size()) {
  for (const Item& item : items_) {
    ++sections_[item.life.begin + 1].first_item;
    ++sections_[item.life.begin + 1].ties;
    --sections_[item.life.end].ties;
  }
  for (size_t s = 0; s < problem.load.size(); ++s) {
    sections_[s].unplaced_bytes = problem.load[s];
    sections_[s + 1].first_item += sections_[s].first_item;
    sections_[s + 1].ties += sections_[s].ties;
  }
}

Stretch Skyline::PlateauAt(int32_t section) const {
  Stretch plateau{section, section + 1};
  while (Tied(plateau.begin) && level(plateau.begin - 1) == level(section)) --plateau.begin;
  while (Tied(plateau.end) && level(plateau.end) == level(section)) ++plateau.end;
  return plateau;
}

int64_t Skyline::Rim(Stretch plateau) const {
  return std::min(Tied(plateau.begin) ? level(plateau.begin - 1) : kNoRim,
                  Tied(plateau.end) ? level(plateau.end) : kNoRim);
}

Stretch Skyline::WithRim(Stretch plateau) const {
  return {plateau.begin - Tied(plateau.begin), plateau.end + Tied(plateau.end)};
}

void Skyline::Place(int32_t item) {
  offsets_[item] = level(items_[item].life.begin);
  Stack(items_[item], 1);
}

void Skyline::Unplace(int32_t item) {
  offsets_[item] = kUnplaced;
  Stack(items_[item], -1);
}

void Skyline::Stack(const Item& item, int count) {
  const int64_t bytes = count * item.size;
  for (int32_t s = item.life.begin; s < item.life.end; ++s) {
    sections_[s].level += bytes;
    sections_[s].unplaced_bytes -= bytes;
    if (s > item.life.begin) sections_[s].ties -= count;
  }
  unplaced_count_ -= count;
}

void Skyline::SetLevel(Stretch stretch, int64_t level) {
  for (int32_t s = stretch.begin; s < stretch.end; ++s) sections_[s].level = level;
}

int64_t Skyline::Close(int32_t section) {
  return std::exchange(sections_[section].closed_level, level(section));
}

void Skyline::Reopen(int32_t section, int64_t closed_level) {
  sections_[section].closed_level = closed_level;
}

Placement Skyline::ToPlacement() const {
  return {offsets_, std::ranges::max(sections_, {}, &Section::level).level};
}

}  // namespace snugfit
