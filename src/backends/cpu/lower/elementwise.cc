#include "backends/cpu/kernels/elementwise.h"

#include "backends/cpu/lower/clamp.h"
#include "backends/cpu/lower/rules.h"
#include "backends/cpu/lower/strided_copy.h"
#include "base/convert.h"

namespace snugfit::cpu {
namespace {

void LowerBinary(const op::Binary& binary, Lowering& lowering) {
  const TensorType& type = lowering.output_type();
  if (type.dtype != DType::kFloat32) Reject("{} has no CPU kernel", ToString(type));
  Task task;
  for (int index = 0; index < 2; ++index) {
    if (lowering.input_type(index) == type) task.overwritable.push_back(index);
  }
  if (binary.kind == BinaryKind::kAdd && task.overwritable.size() == 2) {
    return LowerResidualAdd(lowering);
  }
  const StridedWalk walk(type.shape,
                         {DenseStrides(type.shape), BroadcastStrides(lowering.input_type(0).shape),
                          BroadcastStrides(lowering.input_type(1).shape)});
  task.kernel = [binary, walk](const KernelCall& call) {
    walk.Run(call, [&](const StridedWalk::Offsets& at, int64_t length) {
      BinaryRun(binary.kind, call.input(0) + at[1], walk.steps()[1], call.input(1) + at[2],
                walk.steps()[2], call.output() + at[0], length);
    });
  };
  lowering.Emit(std::move(task));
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

void AddElementwiseRules(LoweringRules& rules) { rules.Add(LowerBinary, LowerCast); }

}  // namespace snugfit::cpu
