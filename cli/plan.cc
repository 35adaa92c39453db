#include <strings.h>

#include <filesystem>

#include "base/atomic_file.h"
#include "base/fail.h"
#include "base/text.h"
#include "task.h"

namespace snugfit::cli {
namespace {

Result PlanProblem(const Flags& flags) {
  const Allocation allocation =
      SolveAllocationCsv(flags.model, flags.output,
                         {.planner = flags.options.runtime.planner, .capacity = flags.capacity});
  return {{{"blocks", allocation.offsets.size()},
           {"arena_bytes", allocation.arena_bytes},
           {"lower_bound_bytes", allocation.lower_bound_bytes}},
          Format("{} blocks in {} bytes; the lower bound is {}\n", allocation.offsets.size(),
                 allocation.arena_bytes, allocation.lower_bound_bytes)};
}

MemoryReport DescribeMemory(const Flags& flags) {
  if (flags.inference) {
    const Model model = LoadModel(flags);
    RuntimeOptions options = flags.options.runtime;
    // `run` holds its inputs beside the arena.
    for (const TensorType& type : SampleInputTypes(model, flags.options.shapes))
      options.host_bytes += type.bytes();
    return Session(model, options).DescribeMemory(flags.options.shapes);
  }
  const Task task = LoadTask(flags);
  return Trainer(task.model, flags.options, task.data.get()).DescribeMemory();
}

void AddRoles(const MemoryReport& report, Result& result) {
  result.text += Format("\n{:<14}{:>12}{:>14}\n", "role", "at the peak", "at its most");
  for (size_t role = 0; role < kRoleNames.size(); ++role) {
    const std::string name(kRoleNames[role]);
    result.json["roles"][name] = report.role_bytes[role];
    result.json["roles_at_peak"][name] = report.role_bytes_at_peak[role];
    result.text +=
        Format("{:<14}{:>12}{:>14}\n", name, FormatBytes(report.role_bytes_at_peak[role]),
               FormatBytes(report.role_bytes[role]));
  }
}

void AddLargestAtPeak(const MemoryReport& report, Result& result) {
  constexpr size_t kShown = 6;
  std::vector<ArenaBlock> blocks;
  for (const ArenaBlock& block : report.blocks) {
    const auto is_its_twin = [&](const ArenaBlock& other) {
      return other.name == block.name && other.first_step == block.first_step;
    };
    if (block.persistent || block.first_step > report.peak_step ||
        block.last_step < report.peak_step)
      continue;
    if (blocks.empty() || !is_its_twin(blocks.back())) blocks.push_back(block);
  }
  std::ranges::stable_sort(blocks, std::greater{}, &ArenaBlock::bytes);
  blocks.resize(std::min(blocks.size(), kShown));
  result.json["largest_at_peak"] = Json::array();
  result.text +=
      Format("\nlargest {}at the peak, in {:.60}\n", report.plan.lanes > 1 ? "in each lane " : "",
             report.steps[report.peak_step]);
  for (const ArenaBlock& block : blocks) {
    const std::string_view role = kRoleNames[static_cast<size_t>(block.role)];
    result.json["largest_at_peak"].push_back(
        {{"name", block.name}, {"role", role}, {"bytes", block.bytes}});
    result.text += Format("{:>11}  {:<12}{:.72}\n", FormatBytes(block.bytes), role, block.name);
  }
}

void AddBudgets(const MemoryReport& report, Result& result) {
  std::vector<BudgetOption> options = report.smaller;
  options.insert(options.begin(), report.plan);
  result.text += "\n   --memory   est. time   micro-batch   lanes   recomputed steps\n";
  for (const BudgetOption& option : options) {
    result.json["budgets"].push_back({{"budget_bytes", option.budget_bytes},
                                      {"relative_time", option.relative_time},
                                      {"micro_batch", option.micro_batch},
                                      {"lanes", option.lanes},
                                      {"recomputed_steps", option.recomputed_steps}});
    // Rounded up, so that the figure works as it is printed.
    result.text +=
        Format("{:>10.1f}M{:>11.2f}x{:>14}{:>8}{:>19}\n",
               std::ceil(static_cast<double>(option.budget_bytes) / 0x1p20 * 10) / 10,
               option.relative_time, option.micro_batch, option.lanes, option.recomputed_steps);
  }
}

}  // namespace

Result Plan(const Flags& flags) {
  const std::filesystem::path path = flags.model;
  if (strcasecmp(path.extension().c_str(), ".csv") == 0) return PlanProblem(flags);
  if (flags.output || flags.capacity) Reject("--output and --capacity are for a .csv problem");

  const MemoryReport report = DescribeMemory(flags);
  Result result{{{"arena_bytes", report.arena_bytes},
                 {"persistent_bytes", report.persistent_bytes},
                 {"transient_bytes", report.arena_bytes - report.persistent_bytes},
                 {"lower_bound_bytes", report.lower_bound_bytes},
                 {"separate_pools_bytes", report.separate_pools_bytes},
                 {"micro_batch", report.plan.micro_batch},
                 {"lanes", report.plan.lanes},
                 {"recomputed_steps", report.plan.recomputed_steps},
                 {"budget_bytes", report.plan.budget_bytes},
                 {"minimum_budget_bytes", report.minimum_budget_bytes}}};
  result.text = Format(
      "arena {}: {} persistent and {} transient\nlower bound {}; a pool for each role would take "
      "{}\n",
      FormatBytes(report.arena_bytes), FormatBytes(report.persistent_bytes),
      FormatBytes(report.arena_bytes - report.persistent_bytes),
      FormatBytes(report.lower_bound_bytes), FormatBytes(report.separate_pools_bytes));
  AddRoles(report, result);
  AddLargestAtPeak(report, result);
  AddBudgets(report, result);
  if (flags.html) {
    AtomicFile page(*flags.html);
    page.Write(RenderHtml(report, path.filename()));
    page.Commit();
  }
  return result;
}

}  // namespace snugfit::cli
