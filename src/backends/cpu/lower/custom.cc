#include "graph/ops/custom.h"

#include "backends/cpu/lower/rules.h"

namespace snugfit::cpu {
namespace {

void LowerCustom(const op::Custom& custom, Lowering& lowering) {
  Types inputs;
  for (const TensorId input : lowering.node().inputs) inputs.push_back(lowering.type(input));
  const size_t operands = inputs.size() + custom.outputs.size();
  const auto kernel = [custom, inputs, operands](const KernelCall& call) {
    const std::span addresses(reinterpret_cast<std::byte**>(call.scratch), operands);
    const auto outputs = std::ranges::transform(call.inputs, addresses.begin(), &Port::data).out;
    std::ranges::transform(call.outputs, outputs, &Port::data);
    custom.run({inputs, custom.outputs, addresses.first(inputs.size()),
                addresses.subspan(inputs.size()), custom.options});
  };
  lowering.Emit(
      {.kernel = kernel, .scratch_bytes = static_cast<int64_t>(operands * sizeof(std::byte*))});
}

}  // namespace

void AddCustomRules(LoweringRules& rules) { rules.Add(LowerCustom); }

}  // namespace snugfit::cpu
