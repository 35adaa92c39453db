#include "graph/ops/normalize.h"

#include "backends/cpu/kernels/normalize.h"
#include "backends/cpu/kernels/rows.h"
#include "backends/cpu/lower/parts.h"
#include "backends/cpu/lower/rules.h"

namespace snugfit::cpu {
namespace {

const float* InputOrNull(const KernelCall& call, size_t index) {
  return index < call.inputs.size() ? call.input(index) : nullptr;
}

// A row of input `x`, which the scale follows.
NormRow RowOf(const op::Normalize& normalize, const KernelCall& call, size_t x, int64_t row,
              int64_t count) {
  return {call.input(x) + row * count, InputOrNull(call, x + 1), count,
          normalize.kind == NormKind::kLayer, normalize.epsilon};
}

void LowerNormalize(const op::Normalize& normalize, Lowering& lowering) {
  const auto kernel = [normalize, x = AxisSplit(lowering.output_type())](const KernelCall& call) {
    call.ParallelRange(x.outer, 2 * x.size, [&](int64_t begin, int64_t end) {
      for (int64_t row = begin; row < end; ++row) {
        NormalizeRow(RowOf(normalize, call, 0, row, x.size), InputOrNull(call, 2),
                     call.output() + row * x.size);
      }
    });
  };
  lowering.Emit({.kernel = kernel, .overwritable = {0}});
}

// Each share of the rows sums the gradients of the weights apart.
void LowerNormalizeGrad(const op::NormalizeGrad& gradient, Lowering& lowering) {
  const AxisSplit x(lowering.output_type());
  const double work = 6 * kWorkPerElement * static_cast<double>(x.outer * x.size);
  const int64_t parts = PartsFor(work, lowering.options().threads);
  const int64_t sums_each = gradient.with_weights ? RoundUp(2 * x.size, 16) : 0;
  const auto kernel = [=](const KernelCall& call) {
    auto* const all_sums = reinterpret_cast<float*>(call.scratch);
    ForEachShare(call, x.outer, parts, [&](const Share& rows) {
      float* sums = gradient.with_weights ? all_sums + rows.part * sums_each : nullptr;
      std::fill_n(sums, sums_each, 0.0F);
      for (int64_t row = rows.begin; row < rows.end; ++row) {
        NormalizeGradRow(RowOf(gradient.normalize, call, 1, row, x.size),
                         call.input(0) + row * x.size, call.output() + row * x.size, sums);
      }
    });
    for (size_t output = 1; output < call.outputs.size(); ++output) {
      SumRows(all_sums + (output - 1) * x.size, sums_each, parts, x.size, 1,
              {.data = call.output(output)});
    }
  };
  lowering.Emit({.kernel = kernel,
                 .scratch_bytes = parts * sums_each * int64_t{sizeof(float)},
                 .work = work,
                 .overwritable = {0, 1}});
}

}  // namespace

void AddNormalizeRules(LoweringRules& rules) { rules.Add(LowerNormalize, LowerNormalizeGrad); }

}  // namespace snugfit::cpu
