#include "runtime/schedule.h"

#include <numeric>

namespace snugfit {
namespace {

Step Transfer(Step::Kind kind, const char* name, std::vector<Operand> inputs,
              std::vector<BufferId> outputs) {
  return {std::make_shared<const Task>(Task{.name = name}), std::move(inputs), std::move(outputs),
          kind};
}

Phase PhaseOfSource(TensorKind kind) {
  if (kind == TensorKind::kInput) return Phase::kBody;
  return kind == TensorKind::kConstant || kind == TensorKind::kComputed ? Phase::kSetup
                                                                        : Phase::kPrologue;
}

// What is computed at set-up is kept for good, which a broadcast constant does not deserve.
bool Inflates(const Step& step, const std::vector<Buffer>& buffers) {
  int64_t allowed = 64 * kKiB;
  for (const Operand& input : step.inputs) allowed += 8 * buffers[input.buffer].bytes;
  return !step.outputs.empty() && buffers[step.outputs[0]].bytes > allowed;
}

// Moves each step that changes a buffer up to the moment at which it could first run: a weight is
// updated right after its last reader, and its gradient dies there.
std::vector<Step> UpdateEarly(std::vector<Step> steps, const std::vector<Buffer>& buffers) {
  std::vector<int> written(buffers.size(), -1);
  std::vector<int> touched(buffers.size(), -1);
  std::vector<int> after(steps.size());
  int fetch = -1;
  for (int index = 0; index < std::ssize(steps); ++index) {
    const Step& step = steps[index];
    if (step.kind == Step::Kind::kFetch) fetch = index;
    after[index] = step.task->mutated.empty() ? index : fetch;
    for (const int port : step.task->mutated) {
      after[index] = std::max(after[index], touched[step.inputs[port].buffer]);
    }
    for (const Operand& input : step.inputs) {
      after[index] = std::max(after[index], written[input.buffer]);
    }
    for (const Operand& input : step.inputs) {
      touched[input.buffer] = std::max(touched[input.buffer], after[index]);
    }
    for (const BufferId output : step.outputs) written[output] = after[index];
    for (const int port : step.task->mutated) written[step.inputs[port].buffer] = after[index];
  }
  std::vector<int> order(steps.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](int index) { return after[index]; });
  std::vector<Step> sorted;
  sorted.reserve(steps.size());
  for (const int index : order) sorted.push_back(std::move(steps[index]));
  return sorted;
}

void InsertFetch(Program& program) {
  std::vector<bool> fetched(program.buffers.size());
  for (const Operand& output : program.outputs) fetched[output.buffer] = true;
  const auto last =
      std::find_if(program.steps.rbegin(), program.steps.rend(), [&](const Step& step) {
        return std::ranges::any_of(step.outputs, [&](BufferId id) { return fetched[id]; });
      });
  program.steps.insert(last.base(), Transfer(Step::Kind::kFetch, "fetch", program.outputs, {}));
}

class PhaseSorter {
 public:
  PhaseSorter(const std::vector<Buffer>& buffers, const BatchSplit& split)
      : buffers_(buffers), loops_(split.micro_batches() > 1), filled_(buffers.size()) {
    for (const Buffer& buffer : buffers) phase_of_.push_back(PhaseOfSource(buffer.kind));
  }

  void Add(Step step) {
    Phase phase = Inflates(step, buffers_) ? Phase::kPrologue : Phase::kSetup;
    for (const Operand& input : step.inputs) phase = std::max(phase, phase_of_[input.buffer]);
    if (step.kind == Step::Kind::kFetch || step.task->never_ahead) phase = Phase::kBody;
    if (step.task->joins_lanes) phase = Phase::kEpilogue;
    // Without a loop, there is nothing to gain from computing anything ahead.
    if (phase == Phase::kPrologue && !loops_) phase = Phase::kBody;

    for (const Operand& input : step.inputs) Fill(input.buffer);
    for (const BufferId output : step.outputs) phase_of_[output] = phase;
    for (const int port : step.task->mutated) phase_of_[step.inputs[port].buffer] = phase;
    In(phase).push_back(std::move(step));
  }

  std::vector<Step>& In(Phase phase) { return steps_[static_cast<int>(phase)]; }

 private:
  void Fill(BufferId id) {
    const TensorKind kind = buffers_[id].kind;
    if (kind == TensorKind::kComputed || filled_[id]) return;
    filled_[id] = true;
    if (kind == TensorKind::kInput || kind == TensorKind::kSetting) {
      In(phase_of_[id]).push_back(Transfer(Step::Kind::kFeed, "feed", {}, {id}));
    } else {
      In(Phase::kSetup).push_back(Transfer(Step::Kind::kLoad, "load", {}, {id}));
    }
  }

  const std::vector<Buffer>& buffers_;
  bool loops_;
  std::vector<Phase> phase_of_;
  std::vector<bool> filled_;
  std::array<std::vector<Step>, 4> steps_;
};

}  // namespace

Phase Schedule::PhaseOf(int step) const {
  return static_cast<Phase>(std::ranges::upper_bound(phase_ends, step) - phase_ends.begin());
}

int64_t Schedule::ScratchBytes(int step) const {
  const Task& task = *steps[step].task;
  return RoundUp(task.scratch_bytes, kAlignment) +
         split.ThreadsIn(PhaseOf(step)) * RoundUp(task.thread_scratch_bytes, kAlignment);
}

Schedule MakeSchedule(Program program, const BatchSplit& split) {
  InsertFetch(program);
  PhaseSorter sorter(program.buffers, split);
  for (Step& step : UpdateEarly(std::move(program.steps), program.buffers)) {
    sorter.Add(std::move(step));
  }
  Schedule schedule{split};
  for (const Phase phase : {Phase::kSetup, Phase::kPrologue, Phase::kBody, Phase::kEpilogue}) {
    std::ranges::move(sorter.In(phase), std::back_inserter(schedule.steps));
    schedule.phase_ends[static_cast<int>(phase)] = static_cast<int>(schedule.steps.size());
  }
  schedule.buffers = std::move(program.buffers);
  return schedule;
}

}  // namespace snugfit
