#include "backends/cpu/kernels/elementwise.h"

#include "backends/cpu/kernels/unary.h"
#include "backends/cpu/lower/broadcast_walk.h"
#include "backends/cpu/lower/clamp.h"
#include "backends/cpu/lower/rules.h"
#include "backends/cpu/lower/strided_copy.h"
#include "backends/cpu/lower/wide.h"
#include "backends/cpu/plain/arithmetic.h"
#include "base/convert.h"

namespace snugfit::cpu {
namespace {

using Run = BroadcastWalk::Run;

// A task that may write its output over any input of the same type.
Task InPlace(const Lowering& lowering, Kernel kernel) {
  Task task{.kernel = std::move(kernel)};
  for (int index = 0; index < std::ssize(lowering.node().inputs); ++index) {
    if (lowering.input_type(index) == lowering.output_type()) task.overwritable.push_back(index);
  }
  return task;
}

// An exponential takes about as long as moving this many elements.
constexpr int64_t kUnaryCost = 3;

void LowerUnary(const op::Unary& unary, Lowering& lowering) {
  const DType working = WorkingType(lowering.output_type().dtype);
  const auto kernel = [kind = unary.kind, working,
                       count = lowering.output_type().elements()](const KernelCall& call) {
    call.ParallelRange(count, kUnaryCost, [&](int64_t begin, int64_t end) {
      if (working == DType::kFloat32)
        return UnaryRun(kind, call.input(0) + begin, call.output() + begin, end - begin);
      PlainUnaryRun(kind, working, call.input<uint64_t>(0) + begin, call.output<uint64_t>() + begin,
                    end - begin);
    });
  };
  EmitInWorkingType(lowering, working, InPlace(lowering, kernel));
}

void LowerUnaryGrad(const op::UnaryGrad& gradient, Lowering& lowering) {
  const auto kernel = [kind = gradient.kind,
                       count = lowering.output_type().elements()](const KernelCall& call) {
    call.ParallelRange(count, kUnaryCost, [&](int64_t begin, int64_t end) {
      UnaryGradRun(kind, call.input(0) + begin, call.input(1) + begin, call.output() + begin,
                   end - begin);
    });
  };
  lowering.Emit(InPlace(lowering, kernel));
}

void LowerFloatComparison(BinaryKind kind, Lowering& lowering) {
  const BroadcastWalk walk(lowering, {sizeof(bool), sizeof(float), sizeof(float)});
  lowering.Emit({.kernel = [kind, walk](const KernelCall& call) {
    walk.ForEachRun(call, [&](const Run& run) {
      CompareRun(kind, run.input(0), run.steps[0], run.input(1), run.steps[1],
                 run.output<uint8_t>(), run.count);
    });
  }});
}

void LowerBinary(const op::Binary& binary, Lowering& lowering) {
  const BinaryKind kind = binary.kind;
  const DType working = WorkingType(lowering.input_type(0).dtype);
  if (working == DType::kFloat32) {
    if (IsComparison(kind)) return LowerFloatComparison(kind, lowering);
    if (kind == BinaryKind::kAdd && lowering.input_type(0) == lowering.input_type(1)) {
      return LowerResidualAdd(lowering);
    }
  }
  const int64_t size = SizeOf(working);
  const auto kernel = [kind, working,
                       walk = BroadcastWalk(lowering, {size, size, size})](const KernelCall& call) {
    walk.ForEachRun(call, [&](const Run& run) {
      CombineRun(kind, working, run.x[0], run.steps[0], run.x[1], run.steps[1], run.y, run.count);
    });
  };
  EmitInWorkingType(lowering, working, InPlace(lowering, kernel));
}

void SelectAnySize(const Run& run, int64_t size) {
  // A condition that does not change along the run picks all of it at once.
  const int64_t length = run.steps[0] == 0 ? run.count : 1;
  for (int64_t i = 0; i < run.count; i += length) {
    const int chosen = run.input<uint8_t>(0)[i] != 0 ? 1 : 2;
    const std::byte* source = run.x[chosen] + i * run.steps[chosen] * size;
    if (source == run.y + i * size) continue;
    CopyBlock(1, length, size, source, {0, run.steps[chosen]}, run.y + i * size, {0, 1});
  }
}

void LowerSelect(const op::Select& /*select*/, Lowering& lowering) {
  const int64_t size = SizeOf(lowering.output_type().dtype);
  const auto kernel = [size, walk = BroadcastWalk(lowering, {size, sizeof(bool), size, size})](
                          const KernelCall& call) {
    walk.ForEachRun(call, [&](const Run& run) {
      if (size != sizeof(float) || run.steps[0] == 0) return SelectAnySize(run, size);
      SelectRun(run.input<uint8_t>(0), run.input(1), run.steps[1], run.input(2), run.steps[2],
                run.output(), run.count);
    });
  };
  lowering.Emit(InPlace(lowering, kernel));
}

void LowerCast(const op::Cast& cast, Lowering& lowering) {
  const TensorType& type = lowering.input_type(0);
  lowering.Emit(
      {.kernel = [cast, from = type.dtype, count = type.elements()](const KernelCall& call) {
        call.ParallelRange(count, 1, [&](int64_t begin, int64_t end) {
          ConvertElements(from, call.inputs[0].data + begin * SizeOf(from), cast.dtype,
                          call.outputs[0].data + begin * SizeOf(cast.dtype), end - begin);
        });
      }});
}

}  // namespace

void AddElementwiseRules(LoweringRules& rules) {
  rules.Add(LowerUnary, LowerUnaryGrad, LowerBinary, LowerSelect, LowerCast);
}

}  // namespace snugfit::cpu
