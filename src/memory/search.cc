#include "memory/search.h"

#include <algorithm>
#include <bit>
#include <random>

#include "memory/skyline.h"
#include "memory/valleys.h"

namespace snugfit {
namespace {

using Verdict = Valley::Verdict;

// Work is counted in sections and items visited; this stands for the rest of a decision.
constexpr int64_t kWorkPerDecision = 32;

// The n-th of 1, 1, 2, 1, 1, 2, 4, 1, ...: Luby's lengths of runs between restarts.
int64_t Luby(uint64_t n) {
  while (!std::has_single_bit(n + 1)) n -= std::bit_floor(n) - 1;
  return (n + 1) / 2;
}

// Depth-first search over the ways to fill the most urgent valley, with backjumping and restarts.
class Search {
 public:
  Search(const Problem& problem, int64_t capacity, int64_t effort, uint32_t seed)
      : items_(problem.items),
        effort_(effort),
        skyline_(problem),
        valleys_(problem, skyline_, capacity),
        priority_(items_.size()),
        random_(seed) {}

  SearchResult Solve() {
    // A restart places every item again, so larger problems wait longer for one.
    const int64_t dead_ends = 16 + items_.size() / 8;
    for (uint64_t run = 1; work() < effort_; ++run) {
      DrawPriorities(run);
      if (!Run(dead_ends * Luby(run))) return {std::nullopt, true, work()};
      if (skyline_.complete()) return {skyline_.ToPlacement(), false, work()};
      for (; !path_.empty(); path_.pop_back()) Undo(path_.back());
      valleys_.HalveBlame();
    }
    return {std::nullopt, false, work()};
  }

 private:
  static constexpr int32_t kNoItem = -1;

  struct Decision {
    Valley valley;
    // The sections whose state is enough to explain why the branches so far have failed.
    Stretch reason;
    int32_t branch = 0;
    int32_t item = kNoItem;  // the one placed; with none, a floor was raised or a section closed
    int64_t previous_level = 0;
  };

  int64_t work() const { return work_ + valleys_.work(); }

  // Long-lived items go first, as they need the widest floors. Noise makes each run different.
  void DrawPriorities(uint64_t run) {
    constexpr int64_t kOne = 1024;
    const int64_t noise = run == 1 ? 1 : kOne >> (random_() % 4);
    for (size_t i = 0; i < items_.size(); ++i) {
      priority_[i] = items_[i].life.length() * (kOne + random_() % noise);
    }
    work_ += items_.size();
  }

  // Returns false once every possibility has failed.
  bool Run(int64_t dead_ends) {
    while (!skyline_.complete() && dead_ends > 0 && work() < effort_) {
      const Valley valley = valleys_.MostUrgent();
      const Stretch reason = skyline_.WithRim(valley.floor);
      if (valley.verdict == Verdict::kDeadEnd) {
        --dead_ends;
        valleys_.Blame(valley.section);
        if (!Backjump(reason)) return false;
      } else {
        Apply(path_.emplace_back(Decision{valley, reason}));
      }
    }
    return true;
  }

  // Moves to the next branch of the latest decision that had a part in the failure.
  bool Backjump(Stretch reason) {
    for (; !path_.empty(); path_.pop_back()) {
      Decision& decision = path_.back();
      Undo(decision);
      if (!reason.Meets(Footprint(decision))) continue;
      reason = decision.reason = decision.reason.Hull(reason);
      if (++decision.branch <= decision.valley.alternatives) {
        Apply(decision);
        return true;
      }
    }
    return false;
  }

  // Candidates are listed anew for each branch, so that a path takes memory linear in its length.
  int32_t ItemOfBranch(const Decision& decision) {
    candidates_.clear();
    valleys_.ListCandidates(decision.valley, candidates_);
    if (decision.branch == candidates_.size()) return kNoItem;
    const auto chosen = candidates_.begin() + decision.branch;
    std::ranges::nth_element(candidates_, chosen, {},
                             [&](int32_t i) { return std::pair(-priority_[i], i); });
    work_ += 2 * candidates_.size();
    return *chosen;
  }

  void Apply(Decision& decision) {
    const Valley& valley = decision.valley;
    if (valley.verdict == Verdict::kRaise) {
      decision.previous_level = skyline_.level(valley.section);
      skyline_.SetLevel(valley.floor, skyline_.Rim(valley.floor));
    } else if (decision.item = ItemOfBranch(decision); decision.item == kNoItem) {
      decision.previous_level = skyline_.Close(valley.section);
    } else {
      skyline_.Place(decision.item);
    }
    NoteChange(decision);
  }

  void Undo(const Decision& decision) {
    const Valley& valley = decision.valley;
    if (valley.verdict == Verdict::kRaise) {
      skyline_.SetLevel(valley.floor, decision.previous_level);
    } else if (decision.item == kNoItem) {
      skyline_.Reopen(valley.section, decision.previous_level);
    } else {
      skyline_.Unplace(decision.item);
    }
    NoteChange(decision);
  }

  void NoteChange(const Decision& decision) {
    const Stretch footprint = Footprint(decision);
    valleys_.NoteChange(footprint);
    work_ += kWorkPerDecision + footprint.length();
  }

  Stretch Footprint(const Decision& decision) const {
    const Valley& valley = decision.valley;
    if (valley.verdict == Verdict::kRaise) return valley.floor;
    if (decision.item == kNoItem) return {valley.section, valley.section + 1};
    return items_[decision.item].life;
  }

  const std::vector<Item>& items_;
  const int64_t effort_;
  Skyline skyline_;
  Valleys valleys_;
  std::vector<Decision> path_;
  std::vector<int64_t> priority_;
  std::vector<int32_t> candidates_;
  std::minstd_rand random_;
  int64_t work_ = 0;
};

}  // namespace

SearchResult SearchPlacement(const Problem& problem, int64_t capacity, int64_t effort,
                             uint32_t seed) {
  return Search(problem, capacity, effort, seed).Solve();
}

}  // namespace snugfit
