#include "capi/custom_kernel.h"

#include "capi/tensor_info.h"

namespace snugfit::capi {
namespace {

std::vector<nnfw_operand> Operands(std::span<const TensorType> types,
                                   const std::byte* const* elements) {
  std::vector<nnfw_operand> operands(types.size());
  for (size_t i = 0; i < types.size(); ++i) {
    operands[i] = {ToTensorInfo(types[i]), const_cast<std::byte*>(elements[i])};
  }
  return operands;
}

}  // namespace

CustomOperator WrapCustomKernel(nnfw_custom_eval eval) {
  return {.run = [eval](const CustomCall& call) {
    std::vector<nnfw_operand> inputs = Operands(call.input_types, call.inputs.data());
    std::vector<nnfw_operand> outputs = Operands(call.output_types, call.outputs.data());
    nnfw_custom_kernel_params params{inputs.size(), inputs.data(), outputs.size(), outputs.data()};
    eval(&params, const_cast<char*>(reinterpret_cast<const char*>(call.options.data())),
         call.options.size());
  }};
}

}  // namespace snugfit::capi
