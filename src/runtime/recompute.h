#pragma once

#include "runtime/storage.h"

namespace snugfit {

// Trades time for memory, one buffer at a time. Each move lets go of a buffer that lies idle across
// the peak and computes it again before its next use, choosing the most bytes for the least time.
// It works on fused steps, so its sizes and costs are the real ones. The moves do not depend on any
// budget: a smaller budget just goes further down the same path.
class Recomputation {
 public:
  explicit Recomputation(Schedule schedule);

  const Schedule& schedule() const { return schedule_; }
  const Storage& storage() const { return storage_; }
  // The lower bound of the whole arena.
  int64_t live_bytes() const { return storage_.PersistentBytes() + peak_.bytes; }

  // Makes one move, or a group. False once none helps, or once the work allowed for planning is
  // spent.
  bool Advance();

 private:
  struct Peak {
    int64_t bytes = 0;
    int64_t width = 0;  // how many steps reach it
    int step = 0;
  };
  struct Move;
  class Mover;

  static Peak FindPeak(const Schedule& schedule, const Storage& storage);
  // Keeps the moves if they lower the peak.
  bool Try(const Mover& mover, std::span<const Move> moves);

  Schedule schedule_;
  Storage storage_;
  Peak peak_;
  std::vector<BufferId> original_;  // by buffer: the one that it is a copy of, or itself
  int64_t work_ = 0;
};

}  // namespace snugfit
