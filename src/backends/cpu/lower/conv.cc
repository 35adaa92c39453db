#include "backends/cpu/kernels/depthwise.h"
#include "backends/cpu/lower/epilogue.h"
#include "backends/cpu/lower/gemm_conv.h"
#include "backends/cpu/lower/rules.h"
#include "backends/cpu/lower/separable_block.h"
#include "backends/cpu/lower/weight_grad.h"
#include "backends/cpu/lower/winograd.h"

namespace snugfit::cpu {
namespace {

// Null unless bfloat16 is both allowed and fast.
const Bf16Kernels* Bf16KernelsFor(const Lowering& lowering) {
  return lowering.options().precision == Precision::kBf16 ? FindBf16Kernels() : nullptr;
}

// So that a profile shows which layers are not the plain sum.
std::string NameWith(std::string_view algorithm, const Lowering& lowering) {
  return std::string(algorithm) + " " + lowering.node().op.Name();
}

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

Task DirectTask(const ConvShape& shape, bool is_gradient, int threads, const Epilogue::Ports& ports,
                const Bf16Kernels* bf16) {
  const GemmConv conv(shape, is_gradient, threads, bf16);
  const auto kernel = [conv, ports](const KernelCall& call) {
    conv.Run(call, call.input(0), call.input(1), ports.Bind(call));
  };
  return {
      .kernel = kernel, .thread_scratch_bytes = conv.thread_scratch_bytes(), .work = conv.work()};
}

// Threads share the tiles, unless there are so few that each would spend its time on the weights.
Task WinogradTask(const ConvShape& shape, bool is_gradient, int threads,
                  const Epilogue::Ports& ports) {
  const auto direction =
      is_gradient ? Winograd::Direction::kInputGrad : Winograd::Direction::kForward;
  threads = shape.Sharers(threads);
  Winograd winograd(shape, direction, 1);
  const bool by_panels = winograd.blocks() % threads != 0 && winograd.panels() % threads == 0;
  if (!by_panels) winograd = Winograd(shape, direction, threads);
  const auto kernel = [winograd, ports, parts = by_panels ? threads : 1](const KernelCall& call) {
    const Sink sink = ports.Bind(call);
    call.ParallelFor(parts * winograd.blocks(), [&](int64_t task, int thread) {
      winograd.Convolve(task % winograd.blocks(),
                        Portion{task / winograd.blocks(), parts}.Of(winograd.panels()),
                        call.input(0), call.input(1), sink, call.thread_scratch<std::byte>(thread));
    });
  };
  return {.kernel = kernel,
          .thread_scratch_bytes = winograd.thread_scratch_bytes(),
          .work = winograd.work()};
}

Task CheapestTask(const ConvShape& shape, bool is_gradient, const Lowering& lowering,
                  const Epilogue::Ports& ports) {
  if (shape.depthwise()) return DepthwiseTask(shape, is_gradient, ports);
  const int threads = lowering.options().threads;
  std::vector tasks = {DirectTask(shape, is_gradient, threads, ports, nullptr)};
  if (Winograd::Applies(shape)) {
    tasks.push_back(WinogradTask(shape, is_gradient, threads, ports));
    tasks.back().name = NameWith("winograd", lowering);
  }
  if (const Bf16Kernels* bf16 = Bf16KernelsFor(lowering)) {
    tasks.push_back(DirectTask(shape, is_gradient, threads, ports, bf16));
    tasks.back().name = NameWith("bf16", lowering);
  }
  return std::move(*std::ranges::min_element(tasks, {}, &Task::work));
}

void LowerSweep(const ConvShape& shape, bool is_gradient, Lowering& lowering) {
  const Node& node = lowering.node();
  const Layout layout = shape.WeightLayout();
  const int64_t channels = lowering.output_type().shape.back();
  Epilogue epilogue(lowering, {lowering.Input(0), lowering.Input(1, layout)}, node.outputs[0],
                    channels);
  if (node.inputs.size() > 2) epilogue.AddBias(node.inputs[2]);
  epilogue.FuseFollowers(layout.groups == 1 || channels / layout.groups % layout.lanes == 0);
  if (std::optional<Task> block =
          is_gradient ? std::nullopt : FuseSeparableBlock(shape, lowering, epilogue)) {
    return std::move(epilogue).Emit(std::move(*block));
  }
  Task task = CheapestTask(shape, is_gradient, lowering, epilogue.ports());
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
  const WeightGrad gradient(shape, lowering.options().threads, Bf16KernelsFor(lowering));
  Task task{.name = shape.depthwise() ? "depthwise weight gradient" : "",
            .scratch_bytes = gradient.scratch_bytes(),
            .thread_scratch_bytes = gradient.thread_scratch_bytes(),
            .work = gradient.work(),
            .flops = shape.Flops()};
  if (!gradient.algorithm().empty()) task.name = NameWith(gradient.algorithm(), lowering);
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
