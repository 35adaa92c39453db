#include "backends/cpu/kernels/depthwise.h"
#include "backends/cpu/lower/epilogue.h"
#include "backends/cpu/lower/gemm_conv.h"
#include "backends/cpu/lower/rules.h"
#include "backends/cpu/lower/weight_grad.h"

namespace snugfit::cpu {
namespace {

Task DepthwiseTask(const ConvShape& shape, bool is_gradient, const Epilogue::Ports& ports) {
  const std::vector sweeps = is_gradient ? shape.Backward() : std::vector{shape.Forward()};
  const auto kernel = [sweeps, ports, x = shape.x](const KernelCall& call) {
    const Sink sink = ports.Bind(call);
    SweepImages(call, sweeps, x.count, x.channels,
                [&](const Sweep& sweep, int64_t n, Interval rows) {
                  DepthwiseSweep(sweep, rows, x.channels,
                                 call.input(0) + n * sweep.source_pixels() * x.channels,
                                 call.input(1), sink.At(n * sweep.target_pixels()));
                });
  };
  return {.name = is_gradient ? "depthwise input gradient" : "depthwise",
          .kernel = kernel,
          .work = shape.Work()};
}

// For a kernel class with Run(call, source, weights, sink).
template <class Algorithm>
Task SweepTask(Algorithm algorithm, const Epilogue::Ports& ports) {
  Task task{.thread_scratch_bytes = algorithm.thread_scratch_bytes(), .work = algorithm.work()};
  task.kernel = [algorithm = std::move(algorithm), ports](const KernelCall& call) {
    algorithm.Run(call, call.input(0), call.input(1), ports.Bind(call));
  };
  return task;
}

void LowerSweep(const ConvShape& shape, bool is_gradient, Lowering& lowering) {
  const Node& node = lowering.node();
  const Layout layout = shape.WeightLayout();
  const int64_t channels = lowering.output_type().shape.back();
  Epilogue epilogue(lowering, {lowering.Input(0), lowering.Input(1, layout)}, node.outputs[0],
                    channels);
  if (node.inputs.size() > 2) epilogue.AddBias(node.inputs[2]);
  epilogue.FuseFollowers(layout.groups == 1 || channels / layout.groups % layout.lanes == 0);
  Task task =
      shape.depthwise()
          ? DepthwiseTask(shape, is_gradient, epilogue.ports())
          : SweepTask(GemmConv(shape, is_gradient, lowering.options().threads), epilogue.ports());
  task.flops = shape.Flops();
  std::move(epilogue).Emit(std::move(task));
}

void LowerConv(const op::Conv& conv, Lowering& lowering) {
  const ConvShape shape(conv, lowering.input_type(0).shape, lowering.output_type().shape.back());
  LowerSweep(shape, /*is_gradient=*/false, lowering);
}

void LowerInputGrad(const op::ConvInputGrad& op, Lowering& lowering) {
  const ConvShape shape(op.conv, lowering.output_type().shape, lowering.input_type(0).shape.back());
  LowerSweep(shape, /*is_gradient=*/true, lowering);
}

void LowerWeightGrad(const op::ConvWeightGrad& op, Lowering& lowering) {
  const ConvShape shape(op.conv, lowering.input_type(0).shape, lowering.input_type(1).shape.back());
  const Layout layout = shape.WeightLayout();
  const WeightGrad gradient(shape, lowering.options().threads);
  Task task{.name = shape.depthwise() ? "depthwise weight gradient" : "",
            .scratch_bytes = gradient.scratch_bytes(),
            .thread_scratch_bytes = gradient.thread_scratch_bytes(),
            .work = shape.Work(),
            .flops = shape.Flops()};
  std::vector inputs = {lowering.Input(0), lowering.Input(1)};

  // Weights that several layers share, as in a recurrent one, gather their gradient in one buffer.
  TensorId result = lowering.node().outputs[0];
  if (const std::optional<FollowingAdd> add = FindFollowingAdd(lowering, result);
      add && lowering.LayoutOf(add->other) == layout) {
    lowering.Absorb(*add->node);
    inputs.push_back(lowering.Read(add->other, layout));
    task.overwritable = {2};
    result = add->node->outputs[0];
  }
  task.can_accumulate = inputs.size() == 2;
  task.kernel = [gradient, bytes = layout.Bytes({})](const KernelCall& call) {
    const bool continues = call.inputs.size() > 2;
    if (continues && call.input(2) != call.output()) {
      std::copy_n(call.inputs[2].data, bytes, call.outputs[0].data);
    }
    const bool with_bias = call.outputs.size() > 1;
    gradient.Run(call, call.input(0), call.input(1),
                 {call.output(), continues || call.accumulates()},
                 {with_bias ? call.output(1) : nullptr, with_bias && call.accumulates(1)});
  };
  std::vector outputs = {lowering.Write(result, layout)};
  if (op.with_bias) outputs.push_back(lowering.Write(lowering.node().outputs[1]));
  lowering.Emit(std::move(task), inputs, outputs);
}

}  // namespace

void AddConvRules(LoweringRules& rules) { rules.Add(LowerConv, LowerInputGrad, LowerWeightGrad); }

}  // namespace snugfit::cpu
