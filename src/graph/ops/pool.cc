#include "graph/ops/pool.h"

#include "base/fail.h"
#include "graph/ops/checks.h"
#include "graph/ops/reduce.h"

namespace snugfit {

Types op::Pool::Infer(const Types& inputs) const {
  RequireInputs(inputs, 1, 1);
  RequireFloat(inputs);
  return {{DType::kFloat32, SlideWindow(window, inputs[0])}};
}

Types op::PoolWinners::Infer(const Types& inputs) const {
  if (pool.window[0].size * pool.window[1].size > kMaxWindow) {
    Reject("a max pool trains with windows of up to {} positions", kMaxWindow);
  }
  return {{DType::kUint16, pool.Infer(inputs)[0].shape}};
}

Value Pool(PoolKind kind, Value x, const Window& window) {
  const auto covers = [](const WindowAxis& axis, int64_t size) {
    return axis == WindowAxis{.size = size, .stride = axis.stride} && axis.stride > 0;
  };
  if (kind == PoolKind::kAverage && covers(window[0], x.dim(-3)) && covers(window[1], x.dim(-2))) {
    return Reduce(ReduceKind::kMean, x, {-3, -2}, /*keep_axes=*/true);
  }
  return x.graph().ApplyOne(op::Pool{kind, window}, {x});
}

}  // namespace snugfit
