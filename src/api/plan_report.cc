#include "api/plan_report.h"

#include <numeric>
#include <set>

#include "runtime/cost.h"

namespace snugfit {
namespace {

Role RoleOf(const Plan& plan, const Slot& slot) {
  return slot.first_buffer < 0 ? Role::kLayerScope : plan.schedule.buffers[slot.first_buffer].role;
}

std::string StepName(const Step& step) {
  const std::string& layer = step.task->origin.name;
  return layer.empty() ? step.task->name : step.task->name + ": " + layer;
}

// By slot.
std::vector<std::string> SlotNames(const Plan& plan) {
  std::vector<std::string> names(plan.storage.slots.size());
  for (int index = 0; index < std::ssize(plan.schedule.steps); ++index) {
    const Step& step = plan.schedule.steps[index];
    if (const int scratch = plan.storage.scratch_slots[index]; scratch >= 0) {
      names[scratch] = "scratch of " + StepName(step);
    }
    for (const BufferId id : step.outputs) {
      const int slot = plan.storage.homes[id].slot;
      if (plan.storage.slots[slot].first_buffer != id) continue;
      const Tensor& tensor = plan.tensors[plan.schedule.buffers[id].tensor];
      names[slot] =
          ToString(tensor.type) + " " + (tensor.name.empty() ? StepName(step) : tensor.name);
    }
  }
  return names;
}

void AddRole(const Plan& plan, Role role, MemoryReport& report) {
  std::vector<int64_t> live(plan.schedule.steps.size() + 1);
  int64_t persistent = 0;
  for (const Zone zone : {Zone::kPersistent, Zone::kShared, Zone::kLane}) {
    const int copies = zone == Zone::kLane ? plan.schedule.split.lanes : 1;
    std::vector<Block> pool;
    for (const Slot& slot : plan.storage.slots) {
      if (slot.zone != zone || RoleOf(plan, slot) != role) continue;
      if (zone == Zone::kPersistent) {
        persistent += slot.block.size;
        continue;
      }
      pool.push_back(slot.block);
      live[slot.block.lower] += slot.block.size * copies;
      live[slot.block.upper] -= slot.block.size * copies;
    }
    report.separate_pools_bytes +=
        copies * Allocate(pool, {.planner = Planner::kWic, .alignment = kAlignment}).arena_bytes;
  }
  std::partial_sum(live.begin(), live.end(), live.begin());
  report.separate_pools_bytes += persistent;
  report.role_bytes[static_cast<size_t>(role)] = persistent + *std::ranges::max_element(live);
  report.role_bytes_at_peak[static_cast<size_t>(role)] = persistent + live[report.peak_step];
}

}  // namespace

MemoryReport DescribePlan(const Plan& plan) {
  MemoryReport report;
  report.arena_bytes = plan.arena_bytes();
  report.persistent_bytes = plan.persistent_bytes;
  report.lower_bound_bytes = plan.persistent_bytes + plan.transient_lower_bound_bytes;
  const std::vector<int64_t> live = plan.storage.LiveBytes(plan.schedule);
  report.peak_step = static_cast<int>(std::ranges::max_element(live) - live.begin());
  for (size_t role = 0; role < kRoleNames.size(); ++role)
    AddRole(plan, static_cast<Role>(role), report);

  // The set-up is mostly loading, and is left out unless the peak lies in it.
  const int skipped = std::min(plan.schedule.End(Phase::kSetup), report.peak_step);
  report.peak_step -= skipped;
  double seconds = 0;
  for (size_t step = skipped; step < plan.schedule.steps.size(); ++step) {
    report.steps.push_back(StepName(plan.schedule.steps[step]));
    seconds += EstimateSeconds(plan.schedule.steps[step], plan.schedule.buffers);
    report.step_ends.push_back(seconds);
  }
  for (double& end : report.step_ends) end /= seconds;
  const std::vector<std::string> names = SlotNames(plan);
  for (int index = 0; index < std::ssize(plan.storage.slots); ++index) {
    const Slot& slot = plan.storage.slots[index];
    const bool persistent = slot.zone == Zone::kPersistent;
    const auto first = static_cast<int>(std::max<int64_t>(slot.block.lower - skipped, 0));
    const auto end =
        static_cast<int>(persistent ? std::ssize(report.steps) : slot.block.upper - skipped);
    const int copies = slot.zone == Zone::kLane ? plan.schedule.split.lanes : 1;
    for (int lane = 0; lane < copies && first < end; ++lane) {
      report.blocks.push_back({names[index], RoleOf(plan, slot), plan.OffsetOf(index, lane),
                               slot.block.size, persistent ? 0 : first, end - 1, persistent});
    }
  }
  return report;
}

int CountRecomputedSteps(const Schedule& schedule) {
  std::set<const Task*> tasks;
  for (const Step& step : schedule.steps) tasks.insert(step.task.get());
  return static_cast<int>(schedule.steps.size() - tasks.size());
}

}  // namespace snugfit
