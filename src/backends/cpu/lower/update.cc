#include "backends/cpu/kernels/update.h"

#include <cmath>
#include <cstring>

#include "backends/cpu/kernels/rows.h"
#include "backends/cpu/lower/rules.h"

namespace snugfit::cpu {
namespace {

int64_t StoredFloats(const Lowering& lowering, TensorId id) {
  return lowering.LayoutOf(id).Bytes(lowering.type(id)) / int64_t{sizeof(float)};
}

Task AccumulateTask(int64_t count) {
  const auto kernel = [count](const KernelCall& call) {
    call.ParallelRange(count, 1, [&](int64_t begin, int64_t end) {
      PourRows(call.input(0) + begin, 0, 1, end - begin,
               Sink::Into(call.output() + begin, 0, call.accumulates()));
    });
  };
  return {.kernel = kernel, .can_accumulate = true};
}

// Leaves the total in the first lane's accumulator.
Task JoinLanesTask(int64_t count) {
  const auto kernel = [count](const KernelCall& call) {
    if (call.active_lanes == 1) return;
    const int64_t stride = call.lane_bytes / int64_t{sizeof(float)};
    call.ParallelRange(count, 1, [&](int64_t begin, int64_t end) {
      float* total = call.mutated(0) + begin;
      SumRows(total, stride, call.active_lanes, end - begin, 1, {.data = total});
    });
  };
  return {.name = "join lanes", .kernel = kernel, .mutated = {0}, .joins_lanes = true};
}

void LowerAccumulate(const op::Accumulate& /*accumulate*/, Lowering& lowering) {
  const TensorId part = lowering.node().inputs[0];
  const TensorId total = lowering.node().outputs[0];
  const Layout layout = lowering.LayoutOf(part);
  const int64_t count = StoredFloats(lowering, part);
  if (!lowering.options().accumulates) return lowering.EmitView(0, layout);
  if (lowering.AccumulateInPlace(part)) {
    lowering.EmitView(0, layout);
  } else {
    lowering.Emit(AccumulateTask(count), {lowering.Input(0, layout)},
                  {lowering.WriteAccumulator(total, layout)});
  }
  lowering.Emit(JoinLanesTask(count), {lowering.Read(total, layout)}, {});
}

void LowerClipScale(const op::ClipScale& clip, Lowering& lowering) {
  std::vector<Operand> gradients;
  std::vector<int64_t> counts;
  for (const TensorId id : lowering.node().inputs) {
    gradients.push_back(lowering.Read(id, lowering.LayoutOf(id)));
    counts.push_back(StoredFloats(lowering, id));
  }
  const auto kernel = [clip, counts](const KernelCall& call) {
    const int parts = call.threads();
    call.ParallelFor(parts, [&](int64_t part, int /*thread*/) {
      double sum = 0;
      for (size_t i = 0; i < counts.size(); ++i) {
        const int64_t begin = counts[i] * part / parts;
        sum += SumOfSquares(call.input(i) + begin, counts[i] * (part + 1) / parts - begin);
      }
      *call.thread_scratch<double>(part) = sum;
    });
    double sum = 0;
    for (int part = 0; part < parts; ++part) sum += *call.thread_scratch<double>(part);
    if (!std::isfinite(sum)) Fail(ErrorCode::kNonFinite, "the gradient is not finite");
    *call.output() = static_cast<float>(std::min(1.0, clip.max_norm / (std::sqrt(sum) + 1e-6)));
  };
  lowering.Emit({.kernel = kernel, .thread_scratch_bytes = sizeof(double)}, gradients,
                {lowering.Write(lowering.node().outputs[0])});
}

void LowerUpdate(const op::Update& update, Lowering& lowering) {
  using enum op::Update::Input;
  const std::vector<TensorId>& ids = lowering.node().inputs;
  const Layout layout = lowering.LayoutOf(ids[kWeights]);
  const int64_t count = StoredFloats(lowering, ids[kWeights]);
  std::vector<Operand> inputs;
  Task task{.work = (ids.size() > kFirstMoment + 1 ? 40.0 : 12.0) * static_cast<double>(count)};
  for (int index = 0; index < std::ssize(ids); ++index) {
    inputs.push_back(lowering.Input(index, index == kRates || index == kScale ? Layout{} : layout));
    if (index == kWeights || index >= kFirstMoment) task.mutated.push_back(index);
  }
  task.kernel = [update, count](const KernelCall& call) {
    const auto moment = [&](size_t i) {
      return i < call.inputs.size() ? call.mutated(i) : nullptr;
    };
    const UpdateArrays arrays{call.mutated(kWeights), call.input(kGradient), moment(kFirstMoment),
                              moment(kFirstMoment + 1)};
    call.ParallelRange(count, 2, [&](int64_t begin, int64_t end) {
      UpdateWeights(update, *call.input<UpdateRates>(kRates), *call.input(kScale), arrays, begin,
                    end);
    });
  };
  lowering.Emit(std::move(task), inputs, {});
}

}  // namespace

void AddUpdateRules(LoweringRules& rules) {
  rules.Add(LowerAccumulate, LowerClipScale, LowerUpdate);
}

}  // namespace snugfit::cpu
