#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace snugfit {

// `size` bytes that are live from time `lower` up to, but not including, time `upper`.
struct Block {
  int64_t lower, upper, size;
};

enum class Planner {
  kBest,      // heuristics, then a search; never worse than the other three
  kWic,       // largest block first, each into the lowest gap
  kFirstFit,  // earliest block first, each into the lowest gap
  kBump,      // one after another, with no reuse
};

// Efforts count steps of the search, never time, so a problem gets the same plan on any machine.
inline constexpr int64_t kQuickEffort = 25'000'000;
inline constexpr int64_t kDefaultEffort = 2'000'000'000;

// Planning time grows with the square of the number of blocks, so more than this are refused.
inline constexpr int64_t kMaxBlocks = 100'000;

struct AllocationOptions {
  Planner planner = Planner::kBest;
  // Offsets are multiples of this, and every size counts as rounded up to one.
  int64_t alignment = 1;
  // The search stops as soon as the arena fits. Without it, it stops at the lower bound.
  std::optional<int64_t> capacity;
  // Bounds the search for the capacity and, should that fail, the one for the smallest arena.
  int64_t effort = kDefaultEffort;
};

struct Allocation {
  std::vector<int64_t> offsets;  // one for each block
  int64_t arena_bytes;
  int64_t lower_bound_bytes;  // the largest sum of live bytes
};

// Places blocks so that no two share a byte while both are live. Returns the smallest arena found,
// which may exceed the capacity.
Allocation Allocate(std::span<const Block> blocks, const AllocationOptions& options = {});

// Throws an Error that names the broken property. Shares no code with the planners.
void ValidateAllocation(std::span<const Block> blocks, const Allocation& allocation,
                        int64_t alignment);

// Plans the `id,lower,upper,size` rows of a CSV file and writes them, with an `offset` column, to
// `solution_path`. If the capacity is not met, throws BudgetError and writes nothing.
Allocation SolveAllocationCsv(const std::string& problem_path,
                              const std::optional<std::string>& solution_path,
                              const AllocationOptions& options);

}  // namespace snugfit
