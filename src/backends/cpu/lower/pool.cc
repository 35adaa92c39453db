#include "backends/cpu/kernels/pool.h"

#include "backends/cpu/lower/epilogue.h"
#include "backends/cpu/lower/image_rows.h"
#include "backends/cpu/lower/rules.h"
#include "graph/ops/pool.h"

namespace snugfit::cpu {
namespace {

double PoolWork(const Images& x, const Sweep& forward) {
  const int64_t taps = forward.target_pixels() * forward.y.taps * forward.x.taps;
  return 2 * kWorkPerElement * static_cast<double>(x.count * taps * x.channels);
}

// The same pool's winners, which the gradient asks for, come out of the same pass.
const Node* FindWinners(const Lowering& lowering, const op::Pool& pool) {
  return lowering.FindReader<op::PoolWinners>(lowering.node().inputs[0], [&](const auto& winners) {
    return winners.pool.window == pool.window;
  });
}

void LowerMaxPool(const op::Pool& pool, Lowering& lowering) {
  const Images x = Images::Of(lowering.input_type(0).shape);
  const std::vector sweeps = {ForwardSweep(pool.window, x.height, x.width)};
  std::vector outputs = {lowering.Write(lowering.node().outputs[0])};
  if (const Node* winners = FindWinners(lowering, pool)) {
    lowering.Absorb(*winners);
    outputs.push_back(lowering.Write(winners->outputs[0]));
  }
  const auto kernel = [=](const KernelCall& call) {
    SweepImages(
        call, sweeps, x.count, x.channels, [&](const Sweep& sweep, int64_t n, Interval rows) {
          const int64_t target = n * sweep.target_pixels() * x.channels;
          MaxPool(sweep, rows, x.channels, call.input(0) + n * sweep.source_pixels() * x.channels,
                  call.output() + target,
                  call.outputs.size() > 1 ? call.output<uint16_t>(1) + target : nullptr);
        });
  };
  lowering.Emit({.kernel = kernel, .work = PoolWork(x, sweeps[0])}, {lowering.Input(0)}, outputs);
}

// The average pool, or the gradient of either pool.
void LowerSummingSweep(const op::Pool& pool, const Shape& input_shape, bool is_gradient,
                       Lowering& lowering) {
  const Images x = Images::Of(input_shape);
  const Sweep forward = ForwardSweep(pool.window, x.height, x.width);
  const std::vector sweeps =
      is_gradient ? BackwardSweeps(pool.window, x.height, x.width) : std::vector{forward};
  std::vector inputs = {lowering.Input(0)};
  if (pool.kind == PoolKind::kMax) inputs.push_back(lowering.Input(1));
  Epilogue epilogue(lowering, inputs, lowering.node().outputs[0], x.channels);
  epilogue.FuseFollowers();
  const auto kernel = [=, ports = epilogue.ports()](const KernelCall& call) {
    const Sink all = ports.Bind(call);
    SweepImages(call, sweeps, x.count, x.channels,
                [&](const Sweep& sweep, int64_t n, Interval rows) {
                  const int64_t source = n * sweep.source_pixels() * x.channels;
                  const Sink sink = all.At(n * sweep.target_pixels());
                  if (pool.kind == PoolKind::kMax) {
                    MaxPoolGrad(sweep, rows, x.channels, call.input(0) + source,
                                call.input<uint16_t>(1) + source, sink);
                  } else {
                    AveragePool(sweep, is_gradient ? forward : sweep, rows, x.channels,
                                call.input(0) + source, sink);
                  }
                });
  };
  std::move(epilogue).Emit({.kernel = kernel, .work = PoolWork(x, forward)});
}

void LowerPool(const op::Pool& pool, Lowering& lowering) {
  if (pool.kind == PoolKind::kMax) return LowerMaxPool(pool, lowering);
  LowerSummingSweep(pool, lowering.input_type(0).shape, /*is_gradient=*/false, lowering);
}

void LowerPoolGrad(const op::PoolGrad& gradient, Lowering& lowering) {
  LowerSummingSweep(gradient.pool, gradient.input_shape, /*is_gradient=*/true, lowering);
}

}  // namespace

void AddPoolRules(LoweringRules& rules) { rules.Add(LowerPool, LowerPoolGrad); }

}  // namespace snugfit::cpu
