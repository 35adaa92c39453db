#include "runtime/storage.h"

#include <numeric>

namespace snugfit {
namespace {

struct Life {
  int first = -1;
  int last = -1;
  int readers = 0;
  Zone zone = Zone::kLane;
  // It outlives its phase or its micro-batch, so it shares its bytes with no other buffer.
  bool pinned = false;
};

std::vector<Life> Lives(const Schedule& schedule) {
  std::vector<Life> lives(schedule.buffers.size());
  for (int index = 0; index < std::ssize(schedule.steps); ++index) {
    for (const Operand& input : schedule.steps[index].inputs) {
      lives[input.buffer].last = index;
      ++lives[input.buffer].readers;
    }
    for (const BufferId output : schedule.steps[index].outputs) lives[output] = {index, index};
  }
  for (size_t id = 0; id < lives.size(); ++id) {
    Life& life = lives[id];
    if (life.first < 0) continue;
    const Phase born = schedule.PhaseOf(life.first);
    life.pinned = born != schedule.PhaseOf(life.last);
    if (!life.pinned) continue;
    if (born == Phase::kSetup) {
      life.zone = Zone::kPersistent;
    } else if (born == Phase::kPrologue) {
      life.last = std::max(life.last, schedule.End(Phase::kBody) - 1);
      if (schedule.split.lanes > 1) life.zone = Zone::kShared;
    } else {
      Ensure(schedule.buffers[id].accumulator, "only accumulators leave the body");
      life.first = schedule.Begin(Phase::kBody);
    }
  }
  return lives;
}

class Assigner {
 public:
  explicit Assigner(const Schedule& schedule) : schedule_(schedule), lives_(Lives(schedule)) {
    storage_.homes.resize(schedule.buffers.size());
    storage_.slots.reserve(schedule.buffers.size());
  }

  Storage Run() && {
    // Backward, so that a concatenation inside another has its place before its own parts.
    for (int step = static_cast<int>(schedule_.steps.size()) - 1; step >= 0; --step)
      PlaceParts(step);
    for (int step = 0; step < std::ssize(schedule_.steps); ++step) {
      OverwriteInput(step);
      for (const BufferId output : schedule_.steps[step].outputs) HomeOf(output);
      const int64_t scratch = schedule_.ScratchBytes(step);
      storage_.scratch_slots.push_back(scratch > 0 ? AddSlot({{step, step + 1, scratch}}) : -1);
    }
    return std::move(storage_);
  }

 private:
  int AddSlot(const Slot& slot) {
    storage_.slots.push_back(slot);
    return static_cast<int>(storage_.slots.size() - 1);
  }

  Home HomeOf(BufferId id) {
    if (storage_.homes[id].slot < 0) {
      const Life& life = lives_[id];
      const int64_t bytes = RoundUp(schedule_.buffers[id].bytes, kAlignment);
      storage_.homes[id] = {AddSlot({{life.first, life.last + 1, bytes}, life.zone, id})};
    }
    return storage_.homes[id];
  }

  void MoveIn(BufferId id, const Home& home) {
    storage_.homes[id] = home;
    Block& block = storage_.slots[home.slot].block;
    block.lower = std::min<int64_t>(block.lower, lives_[id].first);
    block.upper = std::max<int64_t>(block.upper, lives_[id].last + 1);
  }

  bool FitsInside(int step, const Part& part) const {
    const Operand& input = schedule_.steps[step].inputs[part.input];
    const Life& life = lives_[input.buffer];
    if (life.pinned || life.last != step || storage_.homes[input.buffer].slot >= 0 ||
        schedule_.buffers[input.buffer].bytes != part.bytes) {
      return false;
    }
    const Step& producer = schedule_.steps[life.first];
    return part.row_stride == 0 || (life.readers == 1 && producer.outputs[0] == input.buffer &&
                                    producer.task->strided_columns == part.columns);
  }

  void PlaceParts(int index) {
    const Step& step = schedule_.steps[index];
    for (const Part& part : step.task->parts) {
      if (lives_[step.outputs[0]].pinned || !FitsInside(index, part)) continue;
      const Home whole = HomeOf(step.outputs[0]);
      MoveIn(step.inputs[part.input].buffer,
             {whole.slot, whole.offset + part.offset, part.row_stride});
    }
  }

  void OverwriteInput(int index) {
    const Step& step = schedule_.steps[index];
    const std::vector<int>& ports = step.task->overwritable;
    if (ports.empty() || storage_.homes[step.outputs[0]].slot >= 0) return;
    const BufferId output = step.outputs[0];
    for (const int port : ports) {
      const Operand input = step.inputs[port];
      const Home home = storage_.homes[input.buffer];
      bool safe = !lives_[output].pinned && !lives_[input.buffer].pinned && input.offset == 0 &&
                  storage_.slots[home.slot].block.upper == index + 1 &&
                  schedule_.buffers[input.buffer].bytes == schedule_.buffers[output].bytes;
      // In conv(x) + x, the addend may not be overwritten while the convolution still reads it.
      for (int other = 0; safe && other < std::ssize(step.inputs); ++other) {
        safe = storage_.homes[step.inputs[other].buffer].slot != home.slot ||
               (step.inputs[other] == input && std::ranges::contains(ports, other));
      }
      if (safe) return MoveIn(output, home);
    }
  }

  const Schedule& schedule_;
  std::vector<Life> lives_;
  Storage storage_;
};

}  // namespace

int64_t Storage::PersistentBytes() const {
  int64_t bytes = 0;
  for (const Slot& slot : slots) bytes += slot.zone == Zone::kPersistent ? slot.block.size : 0;
  return bytes;
}

std::vector<int64_t> Storage::LiveBytes(const Schedule& schedule) const {
  std::vector<int64_t> live(schedule.steps.size() + 1);
  for (const auto& [block, zone, buffer] : slots) {
    if (zone == Zone::kPersistent) continue;
    const int64_t bytes = block.size * (zone == Zone::kLane ? schedule.split.lanes : 1);
    live[block.lower] += bytes;
    live[block.upper] -= bytes;
  }
  live.pop_back();
  std::partial_sum(live.begin(), live.end(), live.begin());
  return live;
}

Storage AssignStorage(const Schedule& schedule) { return Assigner(schedule).Run(); }

}  // namespace snugfit
