#include "runtime/movable_buffers.h"

#include <map>

namespace snugfit {

MovableBuffers::MovableBuffers(const Plan& plan) : inputs(plan.inputs.size()) {
  const Schedule& schedule = plan.schedule;
  const auto fetch = std::ranges::find(schedule.steps, Step::Kind::kFetch, &Step::kind);
  if (fetch == schedule.steps.end()) return;
  outputs.resize(fetch->inputs.size());
  if (schedule.split.micro_batches() > 1) return;

  // Of two outputs in one buffer, only the first can take it along.
  std::map<BufferId, std::vector<Use>*> candidates;
  for (size_t index = 0; index < outputs.size(); ++index) {
    if (fetch->inputs[index].offset == 0) {
      candidates.emplace(fetch->inputs[index].buffer, &outputs[index]);
    }
  }

  std::map<BufferId, std::vector<Use>*> movable;
  for (int index = schedule.Begin(Phase::kBody); index < std::ssize(schedule.steps); ++index) {
    const Step& step = schedule.steps[index];
    for (const BufferId id : step.outputs) {
      if (step.kind == Step::Kind::kFeed) {
        const auto input = std::ranges::find(plan.inputs, schedule.buffers[id].tensor);
        movable[id] = &inputs[input - plan.inputs.begin()];
      } else if (candidates.contains(id) && step.task->parts.empty()) {
        movable[id] = candidates[id];  // a concatenation expects its parts to lie inside it
      }
    }
    std::vector<Operand> operands = step.inputs;
    for (const BufferId id : step.outputs) operands.push_back({id});
    for (int port = 0; port < std::ssize(operands); ++port) {
      const auto found = movable.find(operands[port].buffer);
      if (found != movable.end()) found->second->push_back({index, port, operands[port]});
    }
  }
}

}  // namespace snugfit
