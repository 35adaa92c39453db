#include "runtime/compiler.h"

#include <limits>
#include <set>

#include "runtime/cost.h"
#include "runtime/recompute.h"

namespace snugfit {
namespace {

// The cost model cannot tell apart plans that are closer than this.
constexpr double kNearlyEqual = 1.02;

// The batch and each lane's share of it, halved again and again.
std::vector<BatchSplit> Splits(const CompileRequest& request) {
  std::set<int64_t> sizes;
  for (int64_t size : {request.batch, CeilDiv(request.batch, request.threads)}) {
    while (sizes.insert(size).second) size = CeilDiv(size, 2);
  }
  if (request.micro_batch) sizes = {std::min(*request.micro_batch, request.batch)};
  std::vector<BatchSplit> splits;
  for (const int64_t size : sizes) {
    const auto most =
        static_cast<int>(std::min<int64_t>(request.threads, CeilDiv(request.batch, size)));
    const std::set<int> lanes =
        request.lanes ? std::set{std::min(*request.lanes, most)} : std::set{1, most};
    for (const int count : lanes) splits.push_back({request.batch, size, count, request.threads});
  }
  return splits;
}

Program Lower(const Graph& graph, const Backend& backend, const BatchSplit& split,
              Precision precision) {
  return backend.Lower(graph, {split.ThreadsIn(Phase::kBody), split.micro_batches(), precision});
}

// No recomputation gets below the largest buffer.
int64_t FloorBytes(const Schedule& schedule, const Storage& storage) {
  int64_t largest = 0;
  for (const Slot& slot : storage.slots) {
    if (slot.zone == Zone::kLane) largest = std::max(largest, slot.block.size);
  }
  return storage.PersistentBytes() + largest * schedule.split.lanes;
}

// Graphs are built again when needed, so that only one is in memory at a time.
class Search {
 public:
  Search(const CompileRequest& request, int64_t arena_bytes)
      : request_(request), arena_bytes_(arena_bytes) {}

  Plan Run() && {
    std::vector<Option> options;
    for (const BatchSplit& split : Splits(request_)) options.push_back({split});
    if (options.size() > 1) Survey(options);
    // In ascending order of size, so that one failure rules out the rest.
    for (const Option& option : options) {
      if (IsWorthTrying(option)) Try(option.split);
    }
    Build(best_->plan.schedule.split.micro_batch);
    best_->plan.tensors = std::move(graph_.tensors);
    best_->plan.inputs = std::move(graph_.inputs);
    return std::move(best_->plan);
  }

 private:
  // A split before any recomputation, which only adds time.
  struct Option {
    BatchSplit split;
    double seconds = 0;
    int64_t live_bytes = 0;
    int64_t floor_bytes = 0;
  };
  struct Outcome {
    Plan plan;
    double seconds;
  };

  static double Seconds(const Recomputation& state) {
    return EstimateSeconds(state.schedule(), state.storage());
  }

  bool Fits(const Outcome& outcome) const { return outcome.plan.arena_bytes() <= arena_bytes_; }

  void Build(int64_t micro_batch) {
    if (micro_batch == built_for_) return;
    graph_ = {};
    graph_ = request_.build(micro_batch);
    built_for_ = micro_batch;
  }

  Schedule ScheduleFor(const BatchSplit& split) {
    Build(split.micro_batch);
    Program program = Lower(graph_, *request_.backend, split, request_.precision);
    places_ = std::move(program.places);
    return MakeSchedule(std::move(program), split);
  }

  // Estimates every option, and tries the fastest that needs no recomputation: it sets the time to
  // beat.
  void Survey(std::vector<Option>& options) {
    const Option* fastest = nullptr;
    for (Option& option : options) {
      const Recomputation start(ScheduleFor(option.split));
      option = {option.split, Seconds(start), start.live_bytes(),
                FloorBytes(start.schedule(), start.storage())};
      if (option.live_bytes <= arena_bytes_ &&
          (fastest == nullptr || option.seconds < fastest->seconds)) {
        fastest = &option;
      }
    }
    if (fastest == nullptr) return;
    Try(fastest->split);
    options.erase(options.begin() + (fastest - options.data()));
  }

  bool IsWorthTrying(const Option& option) const {
    if (!best_) return true;
    // Only a step of one micro-batch, which needs no accumulators, can be smaller than a narrower
    // one.
    const auto rules_out = [&](const BatchSplit& failed) {
      return option.split.micro_batches() > 1 && failed.micro_batch <= option.split.micro_batch &&
             failed.lanes <= option.split.lanes;
    };
    return option.seconds <= fastest_seconds_ * kNearlyEqual &&
           option.floor_bytes <= std::max(arena_bytes_, best_->plan.arena_bytes()) &&
           std::ranges::none_of(too_large_, rules_out);
  }

  void Try(const BatchSplit& split) {
    Outcome outcome = Descend(split);
    if (outcome.seconds > fastest_seconds_ * kNearlyEqual) return;
    if (Fits(outcome)) {
      fastest_seconds_ = std::min(fastest_seconds_, outcome.seconds);
    } else {
      too_large_.push_back(split);
    }
    const bool overtaken = best_ && best_->seconds > fastest_seconds_ * kNearlyEqual;
    if (!best_ || overtaken || outcome.plan.arena_bytes() < best_->plan.arena_bytes()) {
      best_ = std::move(outcome);
    }
  }

  // Recomputes until the plan fits, is too slow to be chosen, or gets no smaller.
  Outcome Descend(const BatchSplit& split) {
    Recomputation state(ScheduleFor(split));
    const auto advance = [&] {
      // Where bytes are never reused, a second copy of a buffer only takes more.
      return request_.planner != Planner::kBump &&
             (fastest_seconds_ == kNever || Seconds(state) <= fastest_seconds_ * kNearlyEqual) &&
             state.Advance();
    };
    while (true) {
      const bool may_fit = state.live_bytes() <= arena_bytes_;
      if (!may_fit && advance()) continue;
      Outcome outcome{PackMemory(state.schedule(), request_.planner), Seconds(state)};
      if (may_fit && !Fits(outcome) && advance()) continue;
      outcome.plan.places = std::move(places_);
      return outcome;
    }
  }

  static constexpr double kNever = std::numeric_limits<double>::infinity();

  const CompileRequest& request_;
  int64_t arena_bytes_;
  int64_t built_for_ = 0;
  Graph graph_;
  std::vector<std::optional<Operand>> places_;

  std::optional<Outcome> best_;
  double fastest_seconds_ = kNever;  // of those that fit
  std::vector<BatchSplit> too_large_;
};

}  // namespace

Plan Compile(const CompileRequest& request, int64_t arena_bytes) {
  return Search(request, arena_bytes).Run();
}

Plan CompileAsIs(const Graph& graph, const Backend& backend, int threads, Planner planner) {
  return Compile({[&](int64_t) { return graph; }, &backend, 1, threads, planner},
                 std::numeric_limits<int64_t>::max());
}

}  // namespace snugfit
