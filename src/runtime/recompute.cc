#include "runtime/recompute.h"

#include <limits>
#include <numeric>

#include "runtime/cost.h"

namespace snugfit {
namespace {

constexpr int64_t kMostWork = 600'000;  // steps visited, over all moves
constexpr int kMostTrials = 12;         // moves tried at one peak
constexpr int kLongestChain = 48;
// A move must free this share of the peak: a thousand tiny ones are not worth finding.
constexpr int64_t kLeastGainDivisor = 1000;
// A long schedule repeats its layers, and would use up the work one move at a time. So it makes
// moves of like worth together: one for so many steps, and up to a share of the peak.
constexpr int64_t kStepsPerMove = 300;
constexpr int64_t kGroupGainDivisor = 12;
constexpr double kLikeWorth = 0.7;

}  // namespace

// Repeat the steps of `chain`, in order, just before step `before`.
struct Recomputation::Move {
  int before = 0;
  std::vector<int> chain;
  int64_t freed_bytes = 0;
  double seconds = 0;

  double worth() const { return static_cast<double>(freed_bytes) / seconds; }
};

class Recomputation::Mover {
 public:
  Mover(const Schedule& schedule, const std::vector<BufferId>& original, int peak)
      : schedule_(schedule), original_(original), peak_(peak), uses_(schedule.buffers.size()) {
    for (int index = 0; index < std::ssize(schedule.steps); ++index) {
      const Step& step = schedule.steps[index];
      for (const BufferId output : step.outputs) uses_[output].producer = index;
      for (const int port : step.task->mutated) uses_[step.inputs[port].buffer].changed = index;
      for (const Operand& input : step.inputs) {
        Uses& uses = uses_[input.buffer];
        uses.last = index;
        if (index >= peak && uses.next < 0) uses.next = index;
      }
    }
  }

  // The most bytes for the least time first.
  std::vector<Move> Candidates(int64_t least_bytes) const {
    std::vector<Move> moves;
    for (BufferId id = 0; id < std::ssize(uses_); ++id) {
      const Uses& uses = uses_[id];
      if (!IsRepeatable(id) || uses.producer >= peak_ || uses.next <= peak_) continue;
      // Either go back to buffers that are kept anyway, or stop at one that is cheap to keep.
      for (const int64_t keep_bytes : {int64_t{0}, schedule_.buffers[id].bytes / 2}) {
        Move move{uses.next};
        if (Chain(id, keep_bytes, move) && move.freed_bytes >= least_bytes &&
            (moves.empty() || moves.back().chain != move.chain)) {
          moves.push_back(std::move(move));
        }
      }
    }
    std::ranges::stable_sort(moves, std::greater{}, &Move::worth);
    return moves;
  }

  // The best candidates of which none computes what another reads or computes, in step order.
  std::vector<Move> Group(const std::vector<Move>& candidates, int64_t most_bytes) const {
    enum Claim : uint8_t { kNone, kRead, kComputed };
    std::vector<Claim> claims(original_.size());
    const auto is_independent = [&](int index) {
      const Step& step = schedule_.steps[index];
      return std::ranges::none_of(step.inputs,
                                  [&](const Operand& input) {
                                    return claims[original_[input.buffer]] == kComputed;
                                  }) &&
             std::ranges::all_of(step.outputs,
                                 [&](BufferId id) { return claims[original_[id]] == kNone; });
    };
    std::vector<Move> group;
    for (const Move& move : candidates) {
      if (std::ssize(group) >= std::ssize(schedule_.steps) / kStepsPerMove ||
          move.worth() < kLikeWorth * candidates[0].worth() || move.freed_bytes > most_bytes) {
        break;
      }
      if (!std::ranges::all_of(move.chain, is_independent)) continue;
      for (const int index : move.chain) {
        for (const Operand& input : schedule_.steps[index].inputs) {
          Claim& claim = claims[original_[input.buffer]];
          claim = std::max(claim, kRead);
        }
        for (const BufferId id : schedule_.steps[index].outputs) claims[original_[id]] = kComputed;
      }
      most_bytes -= move.freed_bytes;
      group.push_back(move);
    }
    std::ranges::stable_sort(group, {}, &Move::before);
    return group;
  }

  // Every later reader of what a chain computes reads the new copy, and a later repetition of one
  // of its steps is dropped.
  Schedule Apply(std::span<const Move> moves, std::vector<BufferId>& original) const {
    Schedule result{schedule_.split, schedule_.buffers, {}, schedule_.phase_ends};
    result.steps.reserve(schedule_.steps.size() + moves.size() * kLongestChain);
    std::vector<BufferId> copy_of(schedule_.buffers.size(), -1);  // by original
    const auto append = [&](Step step) -> Step& {
      for (Operand& input : step.inputs) {
        if (const BufferId copy = copy_of[original_[input.buffer]]; copy >= 0) input.buffer = copy;
      }
      return result.steps.emplace_back(std::move(step));
    };
    const auto repeat = [&](int index) {
      for (BufferId& output : append(schedule_.steps[index]).outputs) {
        result.buffers.push_back(schedule_.buffers[output]);
        original.push_back(original_[output]);
        output = copy_of[original.back()] = static_cast<BufferId>(result.buffers.size() - 1);
      }
    };
    for (int index = 0; index < std::ssize(schedule_.steps); ++index) {
      for (; !moves.empty() && moves[0].before == index; moves = moves.subspan(1)) {
        std::ranges::for_each(moves[0].chain, repeat);
      }
      const Step& step = schedule_.steps[index];
      if (step.outputs.empty() || copy_of[original_[step.outputs[0]]] < 0) append(step);
    }
    const auto added = static_cast<int>(result.steps.size() - schedule_.steps.size());
    result.phase_ends[static_cast<int>(Phase::kBody)] += added;
    result.phase_ends[static_cast<int>(Phase::kEpilogue)] += added;
    return result;
  }

 private:
  struct Uses {
    int producer = -1;
    int next = -1;  // the first reader from the peak on
    int last = -1;
    int changed = std::numeric_limits<int>::max();
  };

  bool IsInBody(BufferId id) const {
    return uses_[id].producer >= 0 && schedule_.PhaseOf(uses_[id].producer) == Phase::kBody;
  }

  bool IsRepeatable(BufferId id) const {
    if (!IsInBody(id)) return false;
    const Step& step = schedule_.steps[uses_[id].producer];
    return step.task->mutated.empty() && std::ranges::none_of(step.outputs, [&](BufferId output) {
             return schedule_.buffers[output].accumulator;
           });
  }

  // Adds to `move` the steps that compute `id` from what will be there, or is small enough to keep.
  bool Chain(BufferId id, int64_t keep_bytes, Move& move, int depth = 0) const {
    const int producer = uses_[id].producer;
    const Step& step = schedule_.steps[producer];
    const auto same = [&](int index) { return schedule_.steps[index].task == step.task; };
    if (std::ranges::any_of(move.chain, same)) return true;
    if (!IsRepeatable(id) || depth + std::ssize(move.chain) >= kLongestChain) return false;
    for (const Operand& input : step.inputs) {
      const Uses& uses = uses_[input.buffer];
      if (uses.changed < move.before) return false;  // a weight that has been updated since
      if (!IsInBody(input.buffer) || uses.last >= peak_) continue;
      const int64_t bytes = schedule_.buffers[input.buffer].bytes;
      if (bytes <= keep_bytes) {
        move.freed_bytes -= bytes;
      } else if (!Chain(input.buffer, keep_bytes, move, depth + 1)) {
        return false;
      }
    }
    for (const BufferId output : step.outputs) {
      if (uses_[output].next >= move.before) move.freed_bytes += schedule_.buffers[output].bytes;
    }
    move.chain.push_back(producer);
    move.seconds += EstimateSeconds(step, schedule_.buffers);
    return true;
  }

  const Schedule& schedule_;
  const std::vector<BufferId>& original_;
  int peak_;
  std::vector<Uses> uses_;
};

Recomputation::Recomputation(Schedule schedule)
    : schedule_(std::move(schedule)),
      storage_(AssignStorage(schedule_)),
      peak_(FindPeak(schedule_, storage_)),
      original_(schedule_.buffers.size()) {
  std::iota(original_.begin(), original_.end(), 0);
}

Recomputation::Peak Recomputation::FindPeak(const Schedule& schedule, const Storage& storage) {
  const std::vector<int64_t> live = storage.LiveBytes(schedule);
  const auto highest = std::ranges::max_element(live);
  return {*highest, std::ranges::count(live, *highest), static_cast<int>(highest - live.begin())};
}

bool Recomputation::Advance() {
  if (schedule_.PhaseOf(peak_.step) != Phase::kBody) return false;
  const Mover mover(schedule_, original_, peak_.step);
  const int64_t lane_bytes = peak_.bytes / schedule_.split.lanes;
  std::vector<Move> moves = mover.Candidates(lane_bytes / kLeastGainDivisor + 1);
  const std::vector<Move> group = mover.Group(moves, lane_bytes / kGroupGainDivisor);
  if (group.size() > 1 && Try(mover, group)) return true;
  moves.resize(std::min<size_t>(moves.size(), kMostTrials));
  return std::ranges::any_of(moves, [&](const Move& move) { return Try(mover, {&move, 1}); });
}

bool Recomputation::Try(const Mover& mover, std::span<const Move> moves) {
  work_ += std::ssize(schedule_.steps);
  if (work_ > kMostWork) return false;
  std::vector<BufferId> original = original_;
  Schedule schedule = mover.Apply(moves, original);
  Storage storage = AssignStorage(schedule);
  const Peak peak = FindPeak(schedule, storage);
  if (std::pair(peak.bytes, peak.width) >= std::pair(peak_.bytes, peak_.width)) return false;
  schedule_ = std::move(schedule);
  storage_ = std::move(storage);
  original_ = std::move(original);
  peak_ = peak;
  return true;
}

}  // namespace snugfit
