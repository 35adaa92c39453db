#include "backends/cpu/lower/wide.h"

#include <array>

#include "backends/cpu/kernels/elementwise.h"
#include "backends/cpu/plain/arithmetic.h"
#include "base/convert.h"

namespace snugfit::cpu {
namespace {

constexpr size_t kMaxInputs = 3;

// A port's stand-in in scratch.
struct Conversion {
  int port;
  DType dtype;
  int64_t elements;
  int64_t offset;
};

}  // namespace

DType WorkingType(DType dtype) { return dtype == DType::kFloat32 ? dtype : WideType(dtype); }

void EmitInWorkingType(Lowering& lowering, DType working, Task task, int indices_input) {
  const auto plan = [&](int port, const TensorType& type) {
    const int64_t offset = task.scratch_bytes;
    task.scratch_bytes += type.elements() * SizeOf(working);
    return Conversion{port, type.dtype, type.elements(), offset};
  };
  std::vector<Conversion> inputs;
  for (int port = 0; port < std::ssize(lowering.node().inputs); ++port) {
    const TensorType& type = lowering.input_type(port);
    if (type.dtype != working && port != indices_input) inputs.push_back(plan(port, type));
  }
  std::optional<Conversion> output;
  if (lowering.output_type().dtype != working) output = plan(0, lowering.output_type());
  if (inputs.empty() && !output) return lowering.Emit(std::move(task));

  task.kernel = [inputs, output, working, kernel = std::move(task.kernel)](const KernelCall& call) {
    std::array<Port, kMaxInputs> sources;
    std::ranges::copy(call.inputs, sources.begin());
    for (const Conversion& input : inputs) {
      sources[input.port].data = call.scratch + input.offset;
      ConvertElements(input.dtype, call.inputs[input.port].data, working, sources[input.port].data,
                      input.elements);
    }
    const Port target = output ? Port{call.scratch + output->offset} : call.outputs[0];
    KernelCall wide = call;
    wide.inputs = std::span(sources).first(call.inputs.size());
    wide.outputs = {&target, 1};
    kernel(wide);
    if (output)
      ConvertElements(working, target.data, output->dtype, call.outputs[0].data, output->elements);
  };
  lowering.Emit(std::move(task));
}

void CombineRun(BinaryKind kind, DType working, const std::byte* a, int64_t a_step,
                const std::byte* b, int64_t b_step, std::byte* y, int64_t count) {
  if (working != DType::kFloat32)
    return PlainBinaryRun(kind, working, a, a_step, b, b_step, y, count);
  BinaryRun(kind, reinterpret_cast<const float*>(a), a_step, reinterpret_cast<const float*>(b),
            b_step, reinterpret_cast<float*>(y), count);
}

}  // namespace snugfit::cpu
