#include <algorithm>

#include "base/atomic_file.h"
#include "base/fail.h"
#include "memory/block_table.h"
#include "memory/problem.h"
#include "snugfit/allocation.h"

namespace snugfit {
namespace {

Allocation AllocateWithin(int64_t capacity, std::span<const Block> blocks,
                          AllocationOptions options) {
  const bool hopeless = capacity < MakeProblem(blocks, options.alignment).lower_bound;
  // Even then, the refusal is to name a capacity that works.
  if (hopeless) options.effort = std::min(options.effort, kQuickEffort);
  Allocation allocation = Allocate(blocks, options);
  if (allocation.arena_bytes <= capacity) return allocation;
  throw BudgetError(
      Format("{} within a capacity of {} bytes: the lower bound is {}, and the smallest "
             "arena found takes {}",
             hopeless ? "no placement exists" : "no placement was found", capacity,
             allocation.lower_bound_bytes, allocation.arena_bytes),
      allocation.arena_bytes);
}

}  // namespace

Allocation SolveAllocationCsv(const std::string& problem_path,
                              const std::optional<std::string>& solution_path,
                              const AllocationOptions& options) {
  const BlockTable table(problem_path, options.alignment);
  if (solution_path) {
    const AtomicFile writable(*solution_path);  // rather than fail after a long search
  }
  Allocation allocation = options.capacity
                              ? AllocateWithin(*options.capacity, table.blocks(), options)
                              : Allocate(table.blocks(), options);
  ValidateAllocation(table.blocks(), allocation, options.alignment);
  if (solution_path) table.WriteSolution(*solution_path, allocation.offsets);
  return allocation;
}

}  // namespace snugfit
