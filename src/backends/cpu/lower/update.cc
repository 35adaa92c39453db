#include "backends/cpu/kernels/update.h"

#include <cmath>
#include <cstring>

#include "backends/cpu/kernels/rows.h"
#include "backends/cpu/lower/rules.h"
#include "backends/cpu/lower/sparse_rows.h"

namespace snugfit::cpu {
namespace {

int64_t StoredFloats(const Lowering& lowering, TensorId id) {
  const Layout layout = lowering.LayoutOf(id);
  if (layout.kind == Layout::Kind::kSparseRows) return layout.stored_floats();
  return layout.Bytes(lowering.type(id)) / int64_t{sizeof(float)};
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
  if (lowering.options().micro_batches == 1) return lowering.EmitView(0, layout);
  if (lowering.AccumulateInPlace(part)) {
    lowering.EmitView(0, layout);
  } else {
    lowering.Emit(AccumulateTask(count), {lowering.Input(0, layout)},
                  {lowering.WriteAccumulator(total, layout)});
  }
  lowering.Emit(JoinLanesTask(count), {lowering.Read(total, layout)}, {});
}

void LowerAccumulateRows(const op::AccumulateRows& accumulate, Lowering& lowering) {
  const TensorId total = lowering.node().outputs[0];
  const int64_t micro_batches = lowering.options().micro_batches;
  const int64_t picks = lowering.input_type(0).elements();
  const Layout layout{.kind = Layout::Kind::kSparseRows,
                      .columns = ElementCount(std::span(accumulate.table).subspan(1)),
                      .depth = accumulate.table[0],
                      .panel = std::min(accumulate.table[0], picks * micro_batches)};
  const auto kernel = [=, wide = lowering.input_type(0).dtype ==
                                 DType::kInt64](const KernelCall& call) {
    SparseRows rows(layout, call.outputs[0].data);
    if (!call.accumulates()) rows.Clear();
    for (int64_t pick = 0; pick < picks; ++pick) {
      const int64_t index = wide ? call.input<int64_t>(0)[pick] : call.input<int32_t>(0)[pick];
      rows.AddRow(index < 0 ? index + layout.depth : index, call.input(1) + pick * layout.columns);
    }
  };
  const std::vector inputs = {lowering.Input(0), lowering.Input(1)};
  const BufferId rows =
      micro_batches == 1 ? lowering.Write(total, layout) : lowering.WriteAccumulator(total, layout);
  const double work = 3 * kWorkPerElement * static_cast<double>(picks * layout.columns);
  lowering.Emit({.kernel = kernel, .work = work}, inputs, {rows});
  if (micro_batches == 1) return;
  const auto join = [layout](const KernelCall& call) {
    for (int lane = 1; lane < call.active_lanes; ++lane) {
      SparseRows(layout, call.inputs[0].data)
          .Add({layout, call.inputs[0].data + lane * call.lane_bytes});
    }
  };
  lowering.Emit(
      {.name = "join lanes", .kernel = join, .work = work, .mutated = {0}, .joins_lanes = true},
      {{rows}}, {});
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

// `gradient` is that of the elements from `first` on.
void UpdateElements(const op::Update& update, const KernelCall& call, int64_t first, int64_t count,
                    const float* gradient) {
  using enum op::Update::Input;
  const auto from = [&](size_t i) {
    return i < call.inputs.size() ? call.mutated(i) + first : nullptr;
  };
  UpdateWeights(update, *call.input<UpdateRates>(kRates), *call.input(kScale),
                {from(kWeights), gradient, from(kFirstMoment), from(kFirstMoment + 1)}, count);
}

void LowerUpdate(const op::Update& update, Lowering& lowering) {
  using enum op::Update::Input;
  const std::vector<TensorId>& ids = lowering.node().inputs;
  const Layout layout = lowering.LayoutOf(ids[kWeights]);
  const Layout rows = lowering.LayoutOf(ids[kGradient]);
  const bool sparse = rows.kind == Layout::Kind::kSparseRows;
  Ensure(!sparse || layout == Layout{}, "a table that is only gathered from is dense");
  const int64_t count = StoredFloats(lowering, ids[kWeights]);
  Task task{.work = (ids.size() > kFirstMoment + 1 ? 40.0 : 12.0) * static_cast<double>(count),
            .mutated = {kWeights}};
  std::vector inputs = {lowering.Input(kWeights, layout),
                        lowering.Input(kGradient, sparse ? rows : layout), lowering.Input(kRates),
                        lowering.Input(kScale)};
  for (int index = kFirstMoment; index < std::ssize(ids); ++index) {
    inputs.push_back(lowering.Input(index, layout));
    task.mutated.push_back(index);
  }
  task.kernel = [=](const KernelCall& call) {
    if (!sparse) {
      return call.ParallelRange(count, 2, [&](int64_t begin, int64_t end) {
        UpdateElements(update, call, begin, end - begin, call.input(kGradient) + begin);
      });
    }
    // A row without a gradient still moves, by its momentum and its decay.
    const SparseRows gradient(rows, call.inputs[kGradient].data);
    call.ParallelRange(rows.depth, rows.columns, [&](int64_t begin, int64_t end) {
      for (int64_t row = begin; row < end; ++row) {
        UpdateElements(update, call, row * rows.columns, rows.columns, gradient.Row(row));
      }
    });
  };
  lowering.Emit(std::move(task), inputs, {});
}

}  // namespace

void AddUpdateRules(LoweringRules& rules) {
  rules.Add(LowerAccumulate, LowerAccumulateRows, LowerClipScale, LowerUpdate);
}

}  // namespace snugfit::cpu
