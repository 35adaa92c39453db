#pragma once

#include "runtime/schedule.h"
#include "snugfit/allocation.h"

namespace snugfit {

// The parts of the arena, in order. All but the first are transient: nothing in them outlasts a
// step.
enum class Zone : uint8_t {
  kPersistent,
  kShared,  // written in the prologue and read by several lanes
  kLane,    // once for each lane; the first also serves the other phases
};

// Bytes that one buffer holds, or several that overwrite or contain each other, or a step's
// scratch.
struct Slot {
  Block block;  // in steps of the schedule
  Zone zone = Zone::kLane;
  BufferId first_buffer = -1;  // -1 for scratch
};

struct Home {
  int slot = -1;
  int64_t offset = 0;
  int64_t row_stride = 0;  // see Port
};

// Which buffers share bytes, and for how long: all of memory planning but the offsets.
struct Storage {
  std::vector<Slot> slots;
  std::vector<Home> homes;         // by buffer
  std::vector<int> scratch_slots;  // by step; -1 for none

  int64_t PersistentBytes() const;
  // The transient bytes that are live at each step, all lanes counted.
  std::vector<int64_t> LiveBytes(const Schedule& schedule) const;
};

Storage AssignStorage(const Schedule& schedule);

}  // namespace snugfit
