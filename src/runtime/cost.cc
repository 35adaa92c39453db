#include "runtime/cost.h"

#include <cmath>

namespace snugfit {
namespace {

constexpr double kWorkPerSecond = 220e9;  // on one core
constexpr double kCallSeconds = 0.15e-6;
constexpr double kBarrierSeconds = 1e-6;
// Threads that share an operator wait for the slowest, and read what another has written.
constexpr double kSharingEfficiency = 0.85;

constexpr double kCoreCacheBytes = 1 * kMiB;
constexpr double kSharedCacheBytes = 24 * kMiB;
// What is not hidden behind arithmetic, for each core.
constexpr double kSharedCacheSecondsPerByte = 1 / 150e9;
constexpr double kMemorySecondsPerByte = 1 / 50e9;

// `distance` is how much a core has touched since it last touched these bytes.
double SecondsPerByte(double distance, int cores) {
  const auto missed = [](double bytes, double cache) {
    return std::clamp(bytes / cache - 0.5, 0., 1.);
  };
  return missed(distance, kCoreCacheBytes) * kSharedCacheSecondsPerByte +
         missed(distance * cores, kSharedCacheBytes) * kMemorySecondsPerByte;
}

double TouchedBytes(const Step& step, const std::vector<Buffer>& buffers) {
  int64_t bytes = 0;
  for (const Operand& input : step.inputs) bytes += buffers[input.buffer].bytes;
  for (const BufferId output : step.outputs) bytes += buffers[output].bytes;
  return static_cast<double>(bytes);
}

// Of a step's operands, given when each was last touched on a clock that counts bytes.
class CacheModel {
 public:
  CacheModel(const Schedule& schedule, const Storage& storage)
      : schedule_(schedule), storage_(storage), touched_at_(schedule.buffers.size(), -1) {
    clock_.push_back(0);
    for (const Step& step : schedule.steps) {
      // Half of what a step touches, its neighbour has touched already.
      clock_.push_back(clock_.back() + TouchedBytes(step, schedule.buffers) / 2);
    }
    const std::vector<int64_t> live = storage.LiveBytes(schedule);
    footprint_ = static_cast<double>(*std::ranges::max_element(live)) / schedule.split.lanes;
    std::vector<bool> counted(schedule.buffers.size());
    for (int index = schedule.Begin(Phase::kBody); index < schedule.End(Phase::kBody); ++index) {
      for (const Operand& input : schedule.steps[index].inputs) {
        if (SlotOf(input.buffer).zone != Zone::kPersistent || counted[input.buffer]) continue;
        counted[input.buffer] = true;
        footprint_ += static_cast<double>(schedule.buffers[input.buffer].bytes);
      }
    }
  }

  double Seconds(int index, int threads) {
    double seconds = 0;
    const auto touch = [&](BufferId id, double distance) {
      const auto bytes = static_cast<double>(schedule_.buffers[id].bytes);
      distance = std::min(std::max(distance, bytes), footprint_) / threads;
      seconds += bytes * SecondsPerByte(distance, schedule_.split.threads);
      touched_at_[id] = index;
    };
    for (const Operand& input : schedule_.steps[index].inputs) {
      const int last = touched_at_[input.buffer];
      touch(input.buffer, last < 0 ? footprint_ : clock_[index + 1] - clock_[last]);
    }
    // An output takes over bytes that were freed about as long ago as it will live.
    for (const BufferId output : schedule_.steps[index].outputs) {
      const Block& life = SlotOf(output).block;
      touch(output, clock_[life.upper] - clock_[life.lower]);
    }
    return seconds;
  }

 private:
  const Slot& SlotOf(BufferId id) const { return storage_.slots[storage_.homes[id].slot]; }

  const Schedule& schedule_;
  const Storage& storage_;
  std::vector<double> clock_;
  std::vector<int> touched_at_;
  double footprint_ = 0;
};

double ComputeSeconds(const Step& step, const std::vector<Buffer>& buffers) {
  const bool copies = step.kind == Step::Kind::kFeed;
  return kCallSeconds +
         (copies ? 4 * TouchedBytes(step, buffers) : step.task->work) / kWorkPerSecond;
}

}  // namespace

double EstimateSeconds(const Step& step, const std::vector<Buffer>& buffers) {
  return ComputeSeconds(step, buffers) + TouchedBytes(step, buffers) * kSharedCacheSecondsPerByte;
}

double EstimateSeconds(const Schedule& schedule, const Storage& storage) {
  const BatchSplit& split = schedule.split;
  const auto rounds = static_cast<double>(CeilDiv(split.micro_batches(), split.lanes));
  CacheModel cache(schedule, storage);
  double total = 0;
  for (int index = schedule.End(Phase::kSetup); index < std::ssize(schedule.steps); ++index) {
    const Step& step = schedule.steps[index];
    if (step.task->joins_lanes && split.lanes == 1) continue;
    const Phase phase = schedule.PhaseOf(index);
    const int threads = split.ThreadsIn(phase);
    double seconds = ComputeSeconds(step, schedule.buffers) + cache.Seconds(index, threads);
    if (step.task->joins_lanes) seconds *= split.lanes;
    if (threads > 1 && step.kind == Step::Kind::kKernel) {
      seconds = std::min(seconds, kBarrierSeconds + seconds / (threads * kSharingEfficiency));
    }
    total += seconds * (phase == Phase::kBody ? rounds : 1);
  }
  return total;
}

}  // namespace snugfit
