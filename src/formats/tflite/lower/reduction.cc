#include "formats/tflite/operators.h"
#include "graph/ops/elementwise.h"
#include "graph/ops/reduce.h"
#include "graph/ops/top_k.h"

namespace snugfit::tflite {
namespace {

template <ReduceKind kKind>
Value Reduction(const Operation& op) {
  const Value x = op.Input(0);
  if (x.rank() == 0) return x;
  return Reduce(kKind, x, op.Integers(1), op.Options<fb::ReducerOptions>().keep_dims());
}

template <Extreme kExtreme>
Value PositionOf(const Operation& op) {
  return Cast(ArgReduce(kExtreme, op.Input(0), op.Integer(1), false), op.OutputDType());
}

Value RunningSum(const Operation& op) {
  const auto& options = op.Options<fb::CumsumOptions>();
  return CumSum(op.Input(0), op.Integer(1), options.exclusive(), options.reverse());
}

Values Largest(const Operation& op) {
  const auto [values, indices] = TopK(Extreme::kLargest, op.Input(0), op.Integer(1));
  return {values, Cast(indices, op.OutputDType(1))};
}

using enum fb::Builtin;

constexpr OperatorRule kReductionRules[] = {
    {ARG_MAX, PositionOf<Extreme::kLargest>, kNoGradient},
    {ARG_MIN, PositionOf<Extreme::kSmallest>, kNoGradient},
    {CUMSUM, RunningSum},
    {MEAN, Reduction<ReduceKind::kMean>},
    {REDUCE_ALL, Reduction<ReduceKind::kMin>, kNoGradient},
    {REDUCE_ANY, Reduction<ReduceKind::kMax>, kNoGradient},
    {REDUCE_MAX, Reduction<ReduceKind::kMax>},
    {REDUCE_MIN, Reduction<ReduceKind::kMin>},
    {REDUCE_PROD, Reduction<ReduceKind::kProd>},
    {SUM, Reduction<ReduceKind::kSum>},
    {TOPK_V2, Largest},
};

}  // namespace

OperatorRules ReductionRules() { return kReductionRules; }

}  // namespace snugfit::tflite
