#include "runtime/plan.h"

namespace snugfit {
namespace {

// Places the slots of one zone, and returns their allocation.
Allocation PackZone(Plan& plan, Zone zone, Planner planner) {
  const std::vector<Slot>& slots = plan.storage.slots;
  std::vector<Block> blocks;
  for (const Slot& slot : slots) {
    if (slot.zone == zone) blocks.push_back(slot.block);
  }
  Allocation allocation =
      Allocate(blocks, {.planner = planner, .alignment = kAlignment, .effort = kQuickEffort});
  ValidateAllocation(blocks, allocation, kAlignment);
  auto offset = allocation.offsets.begin();
  for (size_t index = 0; index < slots.size(); ++index) {
    if (slots[index].zone == zone) plan.offsets[index] = *offset++;
  }
  return allocation;
}

}  // namespace

int64_t Plan::OffsetOf(int slot, int lane) const {
  const Zone zone = storage.slots[slot].zone;
  if (zone == Zone::kPersistent) return offsets[slot];
  return offsets[slot] + persistent_bytes +
         (zone == Zone::kLane ? shared_bytes + lane * lane_bytes : 0);
}

Plan PackMemory(Schedule schedule, Planner planner) {
  Plan plan{std::move(schedule)};
  plan.storage = AssignStorage(plan.schedule);
  plan.offsets.resize(plan.storage.slots.size());
  // Largest first, so that plans for other shapes have the weights in the same places.
  const std::vector<Slot>& slots = plan.storage.slots;
  std::vector<size_t> persistent;
  for (size_t index = 0; index < slots.size(); ++index) {
    if (slots[index].zone == Zone::kPersistent) persistent.push_back(index);
  }
  std::ranges::stable_sort(persistent, std::greater{},
                           [&](size_t index) { return slots[index].block.size; });
  for (const size_t index : persistent) {
    plan.offsets[index] = plan.persistent_bytes;
    plan.persistent_bytes += slots[index].block.size;
  }
  const Allocation shared = PackZone(plan, Zone::kShared, planner);
  const Allocation lane = PackZone(plan, Zone::kLane, planner);
  plan.shared_bytes = shared.arena_bytes;
  plan.lane_bytes = lane.arena_bytes;
  plan.transient_lower_bound_bytes =
      shared.lower_bound_bytes + lane.lower_bound_bytes * plan.schedule.split.lanes;
  return plan;
}

}  // namespace snugfit
