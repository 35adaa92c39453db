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

// Graphs are built again when needed, so that only one is in memory at a time.
class Search {
 public:
  Search(const CompileRequest& request, int64_t arena_bytes)
      : request_(request), arena_bytes_(arena_bytes) {}

  Plan Run() {
    const std::vector<BatchSplit> splits = Splits(request_);
    if (splits.size() == 1) return Descend(splits[0], kNever).plan;

    std::vector<Option> unrecomputed;
    for (const BatchSplit& split : splits) {
      const Recomputation start(ScheduleFor(split));
      unrecomputed.push_back({split, Seconds(start), start.live_bytes()});
    }
    std::ranges::stable_sort(unrecomputed, {}, &Option::seconds);

    // Recomputation only adds time, so a split that starts out slower than the best is done with.
    std::vector<Option> outcomes;
    double fastest = kNever;
    for (const Option& option : unrecomputed) {
      if (option.seconds > fastest * kNearlyEqual) break;
      const Outcome outcome = Descend(option.split, fastest * kNearlyEqual);
      outcomes.push_back({option.split, outcome.seconds, outcome.plan.arena_bytes()});
      if (outcomes.back().bytes <= arena_bytes_) fastest = std::min(fastest, outcome.seconds);
    }
    std::erase_if(outcomes, [&](const Option& o) { return o.seconds > fastest * kNearlyEqual; });
    return Descend(std::ranges::min_element(outcomes, {}, &Option::bytes)->split, kNever).plan;
  }

 private:
  static constexpr double kNever = std::numeric_limits<double>::infinity();

  struct Option {
    BatchSplit split;
    double seconds;
    int64_t bytes;
  };
  struct Outcome {
    Plan plan;
    double seconds;
  };

  static double Seconds(const Recomputation& state) {
    return EstimateSeconds(state.schedule(), state.storage());
  }

  Schedule ScheduleFor(const BatchSplit& split) {
    if (split.micro_batch != built_for_) graph_ = request_.build(split.micro_batch);
    built_for_ = split.micro_batch;
    Program program = Lower(graph_, *request_.backend, split, request_.precision);
    places_ = std::move(program.places);
    return MakeSchedule(std::move(program), split);
  }

  // Recomputes until the plan fits, takes longer than `most_seconds`, or gets no smaller.
  Outcome Descend(const BatchSplit& split, double most_seconds) {
    Recomputation state(ScheduleFor(split));
    // Without reuse of bytes, a second copy of a buffer only takes more.
    const bool helps = request_.planner != Planner::kBump;
    while (true) {
      const bool may_fit = state.live_bytes() <= arena_bytes_;
      if (!may_fit && helps && Seconds(state) <= most_seconds && state.Advance()) continue;
      Plan plan = PackMemory(state.schedule(), request_.planner);
      if (may_fit && plan.arena_bytes() > arena_bytes_ && helps && state.Advance()) continue;
      plan.tensors = graph_.tensors;
      plan.inputs = graph_.inputs;
      plan.places = places_;
      return {std::move(plan), Seconds(state)};
    }
  }

  const CompileRequest& request_;
  int64_t arena_bytes_;
  int64_t built_for_ = 0;
  Graph graph_;
  std::vector<std::optional<Operand>> places_;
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
