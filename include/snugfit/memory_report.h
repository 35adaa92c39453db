#pragma once

#include <array>
#include <string>
#include <vector>

#include "snugfit/role.h"

namespace snugfit {

// A stretch of the arena, and the steps during which it is in use.
struct ArenaBlock {
  std::string name;
  Role role = Role::kActivation;
  int64_t offset = 0;
  int64_t bytes = 0;
  int first_step = 0;
  int last_step = 0;
  bool persistent = false;
};

// What a budget buys.
struct BudgetOption {
  int64_t budget_bytes = 0;
  double relative_time = 1;  // estimated, against the plan in use
  int64_t micro_batch = 1;
  int lanes = 1;
  int recomputed_steps = 0;
};

struct MemoryReport {
  int64_t arena_bytes = 0;
  int64_t persistent_bytes = 0;  // weights and optimizer state; the rest is transient
  // The largest sum of live bytes, which no placement can beat.
  int64_t lower_bound_bytes = 0;
  // The same buffers with a pool for each role, each packed by WIC, as onert does.
  int64_t separate_pools_bytes = 0;
  // Indexed by Role: the most that each role holds at once, and what it holds at the peak.
  std::array<int64_t, 6> role_bytes{};
  std::array<int64_t, 6> role_bytes_at_peak{};

  BudgetOption plan;  // the one in use; its budget is the arena plus all that lies outside it
  std::vector<BudgetOption> smaller;  // descending; the last, if any, is the minimum
  int64_t minimum_budget_bytes = 0;

  std::vector<std::string> steps;
  std::vector<double> step_ends;  // estimated, from 0 to 1, with one pass of the micro-batch loop
  int peak_step = 0;
  std::vector<ArenaBlock> blocks;
};

// One self-contained page: the arena over time.
std::string RenderHtml(const MemoryReport& report, const std::string& title);

}  // namespace snugfit
