#include "runtime/stages.h"

namespace snugfit {
namespace {

bool UpdatesWeights(const Step& step, const std::vector<Buffer>& buffers) {
  return !step.task->mutated.empty() && std::ranges::all_of(step.task->mutated, [&](int port) {
    const Buffer& buffer = buffers[step.inputs[port].buffer];
    return buffer.kind != TensorKind::kComputed && buffer.role != Role::kGradient;
  });
}

}  // namespace

std::vector<Stage> StagesOf(const Schedule& schedule) {
  std::vector<Stage> stages(schedule.steps.size(), kMainStage);
  std::vector<uint8_t> readers(schedule.buffers.size());  // their stages
  for (int index = static_cast<int>(stages.size()) - 1; index >= 0; --index) {
    const Step& step = schedule.steps[index];
    uint8_t served = 0;
    for (const BufferId output : step.outputs) served |= readers[output];
    const bool remembers = step.task->remembered >= 0;
    if (UpdatesWeights(step, schedule.buffers) || served == kUpdateStage) {
      stages[index] = kUpdateStage;
    } else if (served == kFrontStage && !remembers) {
      stages[index] = kFrontStage;
    }
    for (const Operand& input : step.inputs) {
      readers[input.buffer] |= remembers ? kFrontStage : stages[index];
    }
  }
  return stages;
}

}  // namespace snugfit
