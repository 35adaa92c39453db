#include "formats/tflite/operators.h"
#include "graph/ops/reduce.h"

namespace snugfit::tflite {
namespace {

template <ReduceKind kKind>
Value Reduction(const Operation& op) {
  return Reduce(kKind, op.Input(0), op.Integers(1), op.Options<fb::ReducerOptions>().keep_dims());
}

using enum fb::Builtin;

constexpr OperatorRule kRules[] = {
    {MEAN, Reduction<ReduceKind::kMean>},
    {SUM, Reduction<ReduceKind::kSum>},
};

}  // namespace

OperatorRules ReductionRules() { return kRules; }

}  // namespace snugfit::tflite
