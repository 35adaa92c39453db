#pragma once

#include "backends/cpu/lower/lowering.h"
#include "graph/ops/elementwise.h"

// Float32 computes as it is. Every other type computes in its wide type.

namespace snugfit::cpu {

DType WorkingType(DType dtype);

// Emits a task whose kernel sees the node's output and inputs, but for its indices, as `working`.
// Those of another type go through scratch, of which the task itself can have no shared part.
void EmitInWorkingType(Lowering& lowering, DType working, Task task, int indices_input = -1);

// y = a (kind) b for a run of a working type; of float32, no comparison. See BinaryRun.
void CombineRun(BinaryKind kind, DType working, const std::byte* a, int64_t a_step,
                const std::byte* b, int64_t b_step, std::byte* y, int64_t count);

}  // namespace snugfit::cpu
