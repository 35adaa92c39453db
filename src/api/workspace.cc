#include "api/workspace.h"

#include <malloc.h>

#include "api/plan_report.h"
#include "backends/cpu/cpu_backend.h"
#include "base/machine.h"
#include "base/text.h"
#include "passes/integers.h"
#include "passes/narrow_weights.h"
#include "runtime/cost.h"

namespace snugfit {
namespace {

constexpr int kMostThreads = 256;
// The buffers of loading, reading data and saving.
constexpr int64_t kStreamingBytes = 768 * kKiB;
// The part of a thread's stack and heap that kernels and data reads touch.
constexpr int64_t kThreadBytes = 64 * kKiB;

// Planning leaves freed pages in the heap, and they would count beside the arena.
void ReturnFreedPages() {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

// Only a finished graph shows which quantised layers no gradient passes through.
std::function<Graph(int64_t)> WithIntegers(std::function<Graph(int64_t)> build) {
  return [build = std::move(build)](int64_t micro_batch) {
    Graph graph = build(micro_batch);
    FuseIntegerOperators(graph);
    KeepWeightsNarrow(graph);
    return graph;
  };
}

}  // namespace

int64_t BookkeepingBytes(const Graph& graph, bool trains) {
  // Measured on convolutional, recurrent and attention networks, with about a quarter to spare.
  const auto stored = std::ranges::count_if(graph.tensors, [](const Tensor& tensor) {
    return tensor.parameter && tensor.parameter->origin != Parameter::kNotInFile;
  });
  return (std::ssize(graph.nodes) * (trains ? 9 : 4) + stored * (trains ? 13 : 4)) * kKiB;
}

int ThreadsOf(const RuntimeOptions& options) {
  if (options.threads < 0 || options.threads > kMostThreads) {
    Reject("there can be 1 to {} threads, not {}", kMostThreads, options.threads);
  }
  return options.threads > 0 ? options.threads : std::min(UsableCores(), kMostThreads);
}

Workspace::Workspace(Workload workload, const RuntimeOptions& options, ThreadPool& pool)
    : pool_(pool),
      profiler_(options.profiler),
      request_{WithIntegers(std::move(workload.build)),
               &CpuBackend(),
               workload.batch,
               pool.threads(),
               options.planner,
               options.micro_batch,
               std::nullopt,
               options.precision},
      outside_bytes_(options.host_bytes + workload.outside_bytes + kStreamingBytes +
                     pool.threads() * kThreadBytes) {
  if (options.micro_batch && *options.micro_batch < 1) {
    Reject("a micro-batch cannot have {} samples", *options.micro_batch);
  }
  const int64_t budget =
      options.memory_budget_bytes ? *options.memory_budget_bytes : AvailableMemoryBytes();
  for (const GraphBuilder& build : workload.interludes) {
    interlude_bytes_ = RoomFor(PlanInterlude(build, 1, INT64_MAX));
  }
  plan_ = Compile(request_, budget - outside_bytes_);
  const int64_t needed = RoomFor(plan_) + outside_bytes_;
  // What is merely free is the other programs' too.
  spare_bytes_ = (budget - needed) / (options.memory_budget_bytes ? 1 : 8);
  if (needed <= budget) return;
  throw BudgetError(
      Format("{} {} is too little: this needs at least {} bytes ({}), of which {} are weights "
             "and their state",
             options.memory_budget_bytes ? "a memory budget of" : "the free memory of",
             FormatBytes(budget), needed, FormatBytes(needed), FormatBytes(plan_.persistent_bytes)),
      needed);
}

BudgetOption Workspace::OptionOf(const Plan& plan) const {
  const BatchSplit& split = plan.schedule.split;
  return {
      RoomFor(plan) + outside_bytes_,
      EstimateSeconds(plan.schedule, plan.storage) / EstimateSeconds(plan_.schedule, plan_.storage),
      split.micro_batch, split.lanes, CountRecomputedSteps(plan.schedule)};
}

MemoryReport Workspace::DescribeMemory() const {
  MemoryReport report = DescribePlan(plan_);
  report.plan = OptionOf(plan_);
  const BudgetOption smallest = OptionOf(Compile(request_, 0));
  report.minimum_budget_bytes = std::min(smallest.budget_bytes, report.plan.budget_bytes);
  // Halfway to the minimum, again and again.
  BudgetOption option = report.plan;
  for (int count = 0; count < 3; ++count) {
    const int64_t budget = (option.budget_bytes + smallest.budget_bytes) / 2;
    if (budget <= smallest.budget_bytes + smallest.budget_bytes / 100) break;
    option = OptionOf(Compile(request_, budget - outside_bytes_));
    if (option.budget_bytes > smallest.budget_bytes) report.smaller.push_back(option);
  }
  if (smallest.budget_bytes < report.plan.budget_bytes) report.smaller.push_back(smallest);
  return report;
}

void Workspace::Allocate(std::span<std::byte> arena) {
  if (executor_) Reject("the arena is allocated already");
  ReturnFreedPages();
  executor_ = std::make_unique<Executor>(plan_, pool_, arena);
  given_arena_ = arena;
  executor_->SetProfiler(profiler_);
}

void Workspace::TakeArenaOf(Workspace& other) {
  const std::unique_ptr<Executor> previous = std::move(other.executor_);
  ReturnFreedPages();
  executor_ = std::make_unique<Executor>(plan_, std::move(*previous));
  executor_->SetProfiler(profiler_);
}

Executor& Workspace::executor() {
  if (!executor_) Allocate(given_arena_);
  return *executor_;
}

Plan Workspace::PlanInterlude(const GraphBuilder& build, int64_t batch, int64_t arena_bytes) const {
  return Compile({WithIntegers(build), request_.backend, batch, pool_.threads(), request_.planner},
                 arena_bytes);
}

void Workspace::RunInterlude(const GraphBuilder& build, int64_t batch,
                             FunctionRef<void(Executor&)> run) {
  Ensure(!allocated(), "an interlude has the memory to itself");
  Plan plan = PlanInterlude(build, batch, RoomFor(plan_));
  if (plan.arena_bytes() > RoomFor(plan_)) plan = PlanInterlude(build, 1, RoomFor(plan_));
  ReturnFreedPages();
  const bool fits_given = plan.arena_bytes() <= std::ssize(given_arena_);
  Executor executor(plan, pool_, fits_given ? given_arena_ : std::span<std::byte>());
  run(executor);
}

void Workspace::ReleaseTransient() {
  if (executor_) executor_->ReleaseTransient();
}

}  // namespace snugfit
