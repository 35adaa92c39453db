#include "memory/valleys.h"

#include <algorithm>

namespace snugfit {
namespace {

using Verdict = Valley::Verdict;

constexpr int64_t kBlameUnit = 16;  // leaves bits to halve

}  // namespace

Valleys::Valleys(const Problem& problem, const Skyline& skyline, int64_t capacity)
    : items_(problem.items),
      skyline_(skyline),
      capacity_(capacity),
      all_{0, static_cast<int32_t>(problem.load.size())},
      changed_(all_),
      blame_(all_.end, kBlameUnit),
      candidate_change_(all_.end + 1) {}

Valley Valleys::MostUrgent() {
  Refresh();
  work_ += valleys_.size();
  return std::ranges::min(valleys_, [&](auto& a, auto& b) { return MoreUrgent(a, b); });
}

bool Valleys::MoreUrgent(const Valley& a, const Valley& b) const {
  if (a.verdict != b.verdict) return a.verdict < b.verdict;
  return a.alternatives * blame_[b.section] < b.alternatives * blame_[a.section];
}

void Valleys::Refresh() {
  // A change also moves the rims of the plateaus beside it.
  const Stretch stale{skyline_.PlateauAt(std::max(changed_.begin - 1, 0)).begin,
                      skyline_.PlateauAt(std::min(changed_.end, all_.end - 1)).end};
  changed_ = {all_.end, 0};
  work_ += stale.length();

  surveyed_.clear();
  for (int32_t s = stale.begin; s < stale.end;) {
    const Stretch plateau = skyline_.PlateauAt(s);
    const int64_t rim = skyline_.Rim(plateau);
    if (skyline_.unplaced_bytes(s) > 0 && rim > skyline_.level(s)) {
      surveyed_.push_back(Survey(plateau, rim));
    }
    s = plateau.end;
  }
  const auto first_from = [&](int32_t section) {
    return std::ranges::lower_bound(valleys_, section, {}, &Valley::section);
  };
  const auto place = valleys_.erase(first_from(stale.begin), first_from(stale.end));
  valleys_.insert(place, surveyed_.begin(), surveyed_.end());
}

// Visits the unplaced items that lie within the floor and touch no closed section.
template <class Visit>
void Valleys::ForEachCandidate(Stretch floor, Visit visit) {
  work_ += floor.length() + skyline_.first_item(floor.end) - skyline_.first_item(floor.begin);
  for (Stretch open{floor.begin, 0}; open.begin < floor.end; open.begin = open.end + 1) {
    open.end = open.begin;
    while (open.end < floor.end && !skyline_.closed(open.end)) ++open.end;
    for (int32_t i = skyline_.first_item(open.begin); i < skyline_.first_item(open.end); ++i) {
      if (!skyline_.placed(i) && items_[i].life.end <= open.end) visit(i);
    }
  }
}

Valley Valleys::Survey(Stretch floor, int64_t rim) {
  const int64_t level = skyline_.level(floor.begin);
  int64_t next_level = rim;  // the lowest that an item can lie if not on the floor
  std::fill_n(&candidate_change_[floor.begin], floor.length() + 1, 0);
  ForEachCandidate(floor, [&](int32_t i) {
    ++candidate_change_[items_[i].life.begin];
    --candidate_change_[items_[i].life.end];
    next_level = std::min(next_level, level + items_[i].size);
  });

  Valley best{floor, Verdict::kRaise, floor.begin};
  int32_t candidates = 0;
  for (int32_t s = floor.begin; s < floor.end; ++s) {
    candidates += candidate_change_[s];
    const bool may_close = next_level <= capacity_ - skyline_.unplaced_bytes(s);
    if (candidates == 0) {
      if (!may_close) return {floor, Verdict::kDeadEnd, s};
      continue;
    }
    const Valley here{floor, Verdict::kBranch, s, may_close, candidates + may_close - 1};
    if (best.verdict == Verdict::kRaise || MoreUrgent(here, best)) best = here;
  }
  // A placement that leaves room for an item below it is no better than one that moves it there.
  if (best.verdict == Verdict::kRaise && HoldsAnItem(floor, rim - level)) {
    best.verdict = Verdict::kDeadEnd;
  }
  return best;
}

bool Valleys::HoldsAnItem(Stretch floor, int64_t depth) const {
  for (int32_t i = skyline_.first_item(floor.begin); i < skyline_.first_item(floor.end); ++i) {
    if (!skyline_.placed(i) && items_[i].life.end <= floor.end && items_[i].size <= depth)
      return true;
  }
  return false;
}

void Valleys::ListCandidates(const Valley& valley, std::vector<int32_t>& items) {
  ForEachCandidate(valley.floor, [&](int32_t i) {
    if (items_[i].life.Meets({valley.section, valley.section + 1})) items.push_back(i);
  });
}

void Valleys::Blame(int32_t section) { blame_[section] += kBlameUnit; }

void Valleys::HalveBlame() {
  for (int64_t& blame : blame_) blame = (blame + kBlameUnit) / 2;
  changed_ = all_;
}

}  // namespace snugfit
