#include "backends/cpu/kernels/integer.h"

#include "backends/cpu/kernels/elementwise.h"
#include "backends/cpu/kernels/quantize.h"
#include "backends/cpu/kernels/rows.h"
#include "backends/cpu/kernels/target.h"
#include "backends/cpu/lower/broadcast_walk.h"
#include "backends/cpu/lower/epilogue.h"
#include "backends/cpu/lower/image_rows.h"
#include "backends/cpu/lower/rules.h"

namespace snugfit::cpu {
namespace {

void LowerIntegerBinary(const op::IntegerBinary& op, Lowering& lowering) {
  Task task{.kernel = [op, walk = BroadcastWalk(lowering, {1, 1, 1})](const KernelCall& call) {
    walk.ForEachRun(call, [&](const BroadcastWalk::Run& run) {
      IntegerBinaryRun(op, run.input<uint8_t>(0), run.steps[0], run.input<uint8_t>(1), run.steps[1],
                       run.output<uint8_t>(), run.count);
    });
  }};
  for (const int index : {0, 1}) {
    if (lowering.input_type(index) == lowering.output_type()) task.overwritable.push_back(index);
  }
  lowering.Emit(std::move(task));
}

void LowerLookUp(const op::LookUp& /*op*/, Lowering& lowering) {
  const auto kernel = [count = lowering.output_type().elements()](const KernelCall& call) {
    call.ParallelRange(count, 1, [&](int64_t begin, int64_t end) {
      LookUpRun(call.input<uint8_t>(1), call.input<uint8_t>(0) + begin,
                call.output<uint8_t>() + begin, end - begin);
    });
  };
  lowering.Emit({.kernel = kernel, .overwritable = {0}});
}

void LowerQuantizeRuns(const op::QuantizeRuns& op, Lowering& lowering) {
  const int64_t runs = lowering.output_type(1).shape[0];
  lowering.Emit({.kernel = [run = op.run, runs](const KernelCall& call) {
    call.ParallelRange(runs, run, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        QuantizeByRange(call.input(0) + i * run, call.output<uint8_t>(0) + i * run, run,
                        call.output(1) + 2 * i);
      }
    });
  }});
}

// `pool` takes a sweep, its rows, the channels, and one image of the input and of the output.
template <class Pool>
void EmitIntegerPool(const Window& window, Lowering& lowering, Pool pool) {
  const Images x = Images::Of(lowering.input_type(0).shape);
  const std::vector sweeps = {ForwardSweep(window, x.height, x.width)};
  lowering.Emit({.kernel = [=](const KernelCall& call) {
    SweepImages(call, sweeps, x.count, x.channels,
                [&](const Sweep& sweep, int64_t n, Interval rows) {
                  pool(sweep, rows, x.channels,
                       call.input<uint8_t>(0) + n * sweep.source_pixels() * x.channels,
                       call.output<uint8_t>() + n * sweep.target_pixels() * x.channels);
                });
  }});
}

void LowerIntegerAverage(const op::IntegerAveragePool& op, Lowering& lowering) {
  EmitIntegerPool(op.window, lowering, [op](const auto&... at) { IntegerAveragePool(op, at...); });
}

void LowerIntegerMax(const op::IntegerMaxPool& op, Lowering& lowering) {
  const DType dtype = lowering.output_type().dtype;
  EmitIntegerPool(op.window, lowering,
                  [dtype](const auto&... at) { IntegerMaxPool(dtype, at...); });
}

void LowerNarrowDense(const op::NarrowDense& op, Lowering& lowering) {
  static constexpr int64_t kPiece = 32;  // outputs
  const Node& node = lowering.node();
  const int64_t depth = lowering.input_type(0).shape.back();
  const int64_t rows = lowering.input_type(0).elements() / depth;
  const int64_t outputs = lowering.output_type().shape.back();
  const int64_t row_bytes = lowering.input_type(1).bytes() / outputs;
  Epilogue epilogue(lowering, {lowering.Input(0), lowering.Input(1)}, node.outputs[0], outputs);
  if (node.inputs.size() > 2) epilogue.AddBias(node.inputs[2]);
  epilogue.FuseFollowers();
  const auto kernel = [=, ports = epilogue.ports(),
                       lanes = ActiveVectorUnit().lanes](const KernelCall& call) {
    const Sink sink = ports.Bind(call);
    const auto multiply = [&](int64_t row, int64_t first, int64_t count) {
      std::array<float, kPiece> sums;
      DotQuantizedRows(call.input(0) + row * depth, depth, call.inputs[1].data + first * row_bytes,
                       op.format, count, sums.data());
      if (!op.format) {
        const int64_t step = op.scales.size() > 1 ? 1 : 0;
        BinaryRun(BinaryKind::kMul, sums.data(), 1, &op.scales[first * step], step, sums.data(),
                  count);
      }
      PourRows(sums.data(), kPiece, 1, count, sink.At(row, first, lanes));
    };
    call.ParallelRange(CeilDiv(outputs, kPiece), rows * depth * 8, [&](int64_t begin, int64_t end) {
      for (int64_t first = begin * kPiece; first < end * kPiece; first += kPiece) {
        for (int64_t row = 0; row < rows; ++row) {
          multiply(row, first, std::min(kPiece, outputs - first));
        }
      }
    });
  };
  const auto flops = static_cast<double>(2 * rows * depth * outputs);
  std::move(epilogue).Emit({.kernel = kernel, .work = 3 * flops, .flops = flops});
}

}  // namespace

void AddIntegerRules(LoweringRules& rules) {
  rules.Add(LowerIntegerBinary, LowerLookUp, LowerQuantizeRuns, LowerIntegerAverage,
            LowerIntegerMax, LowerNarrowDense);
}

}  // namespace snugfit::cpu
