// Steps that are nothing but an epilogue, for when no kernel before them could take them in.

#include "backends/cpu/lower/clamp.h"

#include "backends/cpu/kernels/rows.h"
#include "backends/cpu/kernels/target.h"
#include "backends/cpu/lower/epilogue.h"
#include "backends/cpu/lower/rules.h"

namespace snugfit::cpu {
namespace {

// Rows of the last axis where those fill vectors; else the tensor as one run, cut anywhere.
int64_t ColumnsFor(const TensorType& type) {
  constexpr int64_t kRun = 256;
  const int64_t last = type.shape.empty() ? 1 : type.shape.back();
  return last >= 4 * ActiveVectorUnit().lanes && last <= 16 * kRun ? last : kRun;
}

Epilogue Begin(Lowering& lowering, int64_t columns) {
  return {lowering, {lowering.Input(0)}, lowering.node().outputs[0], columns};
}

void Finish(Lowering& lowering, Epilogue epilogue) {
  const auto kernel = [ports = epilogue.ports(),
                       elements = lowering.output_type().elements()](const KernelCall& call) {
    const Sink sink = ports.Bind(call);
    const int64_t columns = ports.columns;
    const int64_t rows = elements / columns;
    call.ParallelRange(rows, columns, [&](int64_t begin, int64_t end) {
      PourRows(call.input(0) + begin * columns, columns, end - begin, columns, sink.At(begin));
    });
    if (const int64_t rest = elements % columns; rest > 0) {
      PourRows(call.input(0) + rows * columns, columns, 1, rest, sink.At(rows));
    }
  };
  std::move(epilogue).Emit({.kernel = kernel, .overwritable = {0}});
}

int64_t ColumnsToApply(const Lowering& lowering, TensorId mask) {
  const Layout layout = lowering.LayoutOf(mask);
  if (layout.columns != layout.lanes) return layout.columns;
  const int64_t columns = ColumnsFor(lowering.type(mask));
  return columns % layout.lanes == 0 ? columns : ColumnsFor({});
}

void LowerClamp(const op::Clamp& /*clamp*/, Lowering& lowering) {
  Epilogue epilogue = Begin(lowering, ColumnsFor(lowering.output_type()));
  epilogue.FuseClamp(lowering.node());
  Finish(lowering, std::move(epilogue));
}

void LowerApplyMask(const op::ApplyMask& /*apply*/, Lowering& lowering) {
  Epilogue epilogue = Begin(lowering, ColumnsToApply(lowering, lowering.node().inputs[1]));
  epilogue.FuseApplyMask(lowering.node());
  Finish(lowering, std::move(epilogue));
}

}  // namespace

void LowerResidualAdd(Lowering& lowering) {
  Epilogue epilogue = Begin(lowering, ColumnsFor(lowering.output_type()));
  epilogue.AddAddend(lowering.node().inputs[1]);
  epilogue.FuseFollowers();
  Finish(lowering, std::move(epilogue));
}

void AddClampRules(LoweringRules& rules) { rules.Add(LowerClamp, LowerApplyMask); }

}  // namespace snugfit::cpu
