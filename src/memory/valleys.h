#pragma once

#include <cstdint>
#include <vector>

#include "memory/problem.h"
#include "memory/skyline.h"

namespace snugfit {

// A plateau below its rim, and what can happen to it next.
struct Valley {
  enum class Verdict {
    kDeadEnd,  // the section cannot be completed
    kRaise,    // no item can lie on the floor, so it is given up as far as the rim
    kBranch,   // one of the items that fit lies on the floor in the section, or none does
  };

  Stretch floor;
  Verdict verdict;
  int32_t section;
  bool may_close = false;    // whether the section has room to leave its floor empty
  int32_t alternatives = 0;  // the branches after the first
};

// The valleys of a skyline, kept up to date by looking only at where it has changed.
class Valleys {
 public:
  Valleys(const Problem& problem, const Skyline& skyline, int64_t capacity);

  void NoteChange(Stretch stretch) { changed_ = changed_.Hull(stretch); }
  // A dead end if there is one, else the valley with the fewest alternatives for the blame that its
  // section bears. The skyline must not be complete.
  Valley MostUrgent();
  // Appends the items that can lie on the floor in the valley's section.
  void ListCandidates(const Valley& valley, std::vector<int32_t>& items);

  // Sections that often prove dead ends are decided first.
  void Blame(int32_t section);
  void HalveBlame();

  int64_t work() const { return work_; }

 private:
  void Refresh();
  Valley Survey(Stretch floor, int64_t rim);
  template <class Visit>
  void ForEachCandidate(Stretch floor, Visit visit);
  bool HoldsAnItem(Stretch floor, int64_t depth) const;
  bool MoreUrgent(const Valley& a, const Valley& b) const;

  const std::vector<Item>& items_;
  const Skyline& skyline_;
  const int64_t capacity_;
  const Stretch all_;
  Stretch changed_;
  std::vector<Valley> valleys_;  // from left to right
  std::vector<int64_t> blame_;
  int64_t work_ = 0;
  // Scratch space.
  std::vector<Valley> surveyed_;
  std::vector<int32_t> candidate_change_;
};

}  // namespace snugfit
