#pragma once

#include "base/function_ref.h"
#include "runtime/compiler.h"
#include "runtime/executor.h"
#include "snugfit/memory_report.h"
#include "snugfit/options.h"

namespace snugfit {

using GraphBuilder = std::function<Graph(int64_t micro_batch)>;

// What a workspace is asked to run.
struct Workload {
  GraphBuilder build;
  int64_t batch = 1;
  // Memory outside the arena: see BookkeepingBytes().
  int64_t outside_bytes = 0;
  // Graphs like those that RunInterlude() will be given, so that the budget has room for them.
  std::vector<GraphBuilder> interludes;
};

// A bound on the heap that graphs, plans and port tables take for a model of this size, in planning
// and afterwards. It depends on no plan, so that a minimum budget holds when it is tried.
int64_t BookkeepingBytes(const Graph& graph, bool trains);

// A plan that fits the budget and, once it is needed, the arena in which it runs.
class Workspace {
 public:
  // Throws BudgetError. `pool` must outlive it.
  Workspace(Workload workload, const RuntimeOptions& options, ThreadPool& pool);

  const Plan& plan() const { return plan_; }
  // What may be taken beside the plan, for things that merely save time.
  int64_t spare_bytes() const { return spare_bytes_; }
  MemoryReport DescribeMemory() const;

  void Allocate(std::span<std::byte> arena);
  // Instead of an arena of its own. `other` is allocated, and runs the same file on the same pool.
  void TakeArenaOf(Workspace& other);
  Executor& executor();
  bool allocated() const { return executor_ != nullptr; }
  void ReleaseTransient();
  void Deallocate() { executor_.reset(); }
  // Plans another graph, and runs it in the memory that Deallocate() has freed.
  void RunInterlude(const GraphBuilder& build, int64_t batch, FunctionRef<void(Executor&)> run);

 private:
  BudgetOption OptionOf(const Plan& plan) const;
  int64_t RoomFor(const Plan& plan) const { return std::max(plan.arena_bytes(), interlude_bytes_); }
  Plan PlanInterlude(const GraphBuilder& build, int64_t batch, int64_t arena_bytes) const;

  ThreadPool& pool_;
  Profiler* profiler_;
  CompileRequest request_;
  int64_t outside_bytes_;
  int64_t spare_bytes_ = 0;
  int64_t interlude_bytes_ = 0;
  std::span<std::byte> given_arena_;
  Plan plan_;
  std::unique_ptr<Executor> executor_;
};

}  // namespace snugfit
