#pragma once

#include "runtime/compiler.h"
#include "runtime/executor.h"
#include "snugfit/memory_report.h"
#include "snugfit/options.h"

namespace snugfit {

// What a workspace is asked to run.
struct Workload {
  std::function<Graph(int64_t micro_batch)> build;
  int64_t batch = 1;
  // Memory outside the arena: see BookkeepingBytes().
  int64_t outside_bytes = 0;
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

 private:
  BudgetOption OptionOf(const Plan& plan) const;

  ThreadPool& pool_;
  Profiler* profiler_;
  CompileRequest request_;
  int64_t outside_bytes_;
  int64_t spare_bytes_ = 0;
  Plan plan_;
  std::unique_ptr<Executor> executor_;
};

}  // namespace snugfit
