#pragma once

#include "runtime/storage.h"

namespace snugfit {

// A schedule with an offset in the arena for every byte that it touches.
struct Plan {
  Schedule schedule;
  Storage storage;
  std::vector<int64_t> offsets;  // by slot, from the start of its zone
  int64_t persistent_bytes = 0;
  int64_t shared_bytes = 0;
  int64_t lane_bytes = 0;
  int64_t transient_lower_bound_bytes = 0;

  // Of the graph, for the executor and for reports.
  std::vector<Tensor> tensors;
  std::vector<TensorId> inputs;
  std::vector<std::optional<Operand>> places;  // see Program

  int64_t transient_bytes() const { return shared_bytes + lane_bytes * schedule.split.lanes; }
  int64_t arena_bytes() const { return persistent_bytes + transient_bytes(); }
  // From the start of the arena.
  int64_t OffsetOf(int slot, int lane) const;
};

// Fills in all but the graph's part. Every placement passes the validator before it is used.
Plan PackMemory(Schedule schedule, Planner planner);

}  // namespace snugfit
