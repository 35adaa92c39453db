#include "base/fail.h"
#include "formats/layers/arrange.h"
#include "formats/onnx/operators.h"
#include "graph/ops/checks.h"
#include "graph/ops/elementwise.h"
#include "graph/ops/indexing.h"
#include "graph/ops/movement.h"
#include "graph/ops/reduce.h"
#include "graph/ops/softmax.h"
#include "graph/ops/top_k.h"

namespace snugfit::onnx {
namespace {

Shape ReducedAxes(const Call& call) {
  Shape axes = call.IntsOrInput("axes", 1);
  if (axes.empty() && !call.Flag("noop_with_empty_axes")) {
    while (std::ssize(axes) < call.Input(0).rank()) axes.push_back(std::ssize(axes));
  }
  return axes;
}

Value ReduceAs(const Call& call, ReduceKind kind, Value x) {
  return Reduce(kind, x, ReducedAxes(call), call.Flag("keepdims", true));
}

template <ReduceKind kKind>
Value Plain(const Call& call) {
  return ReduceAs(call, kKind, call.Input(0));
}

Value AsFloat(Value x) { return IsFloat(x.dtype()) ? x : Cast(x, DType::kFloat64); }

Value ReduceL1(const Call& call) {
  return ReduceAs(call, ReduceKind::kSum, Unary(UnaryKind::kAbs, call.Input(0)));
}

Value ReduceSumSquare(const Call& call) {
  return ReduceAs(call, ReduceKind::kSum, call.Input(0) * call.Input(0));
}

Value ReduceL2(const Call& call) {
  const Value sum = AsFloat(ReduceSumSquare(call));
  // The root's gradient is infinite at zero, where that of a norm is taken to be zero.
  const Value is_zero = Equal(sum, Scalar(sum, 0));
  const Value root = Unary(UnaryKind::kSqrt, Select(is_zero, Scalar(sum, 1), sum));
  return Cast(Select(is_zero, sum, root), call.Input(0).dtype());
}

Value ReduceLogSum(const Call& call) {
  const Value sum = Plain<ReduceKind::kSum>(call);
  return Cast(Unary(UnaryKind::kLog, AsFloat(sum)), sum.dtype());
}

Value ReduceLogSumExp(const Call& call) {
  const Value x = AsFloat(call.Input(0));
  const Value largest = Reduce(ReduceKind::kMax, x, ReducedAxes(call), /*keep_axes=*/true);
  const Value is_finite = Less(Unary(UnaryKind::kAbs, largest), Scalar(x, kInfinity));
  const Value shift = Select(is_finite, largest, Scalar(x, 0));
  const Value sum = ReduceAs(call, ReduceKind::kSum, Unary(UnaryKind::kExp, x - shift));
  const Value log = Unary(UnaryKind::kLog, sum);
  return Cast(log + Reshape(shift, sum.shape()), call.Input(0).dtype());
}

template <Extreme kExtreme>
Value Arg(const Call& call) {
  return ArgReduce(kExtreme, call.Input(0), call.Int("axis", 0), call.Flag("keepdims", true),
                   call.Flag("select_last_index"));
}

Values LowerTopK(const Call& call) {
  const auto [values, indices] =
      TopK(call.Flag("largest", true) ? Extreme::kLargest : Extreme::kSmallest, call.Input(0),
           call.opset() < 10 ? call.Int("k") : call.InputInt(1), call.Int("axis", -1));
  return {values, indices};
}

Value LowerCumSum(const Call& call) {
  return CumSum(call.Input(0), call.InputInt(1), call.Flag("exclusive"), call.Flag("reverse"));
}

// Each round doubles how far back the products reach.
Value CumProd(const Call& call) {
  Value x = call.Input(0);
  const int axis = NormalizeAxis(call.InputInt(1), x.rank());
  const auto delayed = [&](int64_t steps) {
    Shape before(x.rank());
    Shape after(x.rank());
    before[axis] = call.Flag("reverse") ? -steps : steps;
    after[axis] = -before[axis];
    return Pad(x, before, after, 1);
  };
  if (call.Flag("exclusive") && x.dim(axis) > 0) x = delayed(1);
  for (int64_t steps = 1; steps < x.dim(axis); steps *= 2) x = x * delayed(steps);
  return x;
}

Value HardmaxAlong(Value x, int64_t axis) {
  const Value winners = ArgReduce(Extreme::kLargest, x, axis, /*keep_axis=*/false);
  const Value one = Scalar(x, 1);
  return OneHot(winners, x.dim(static_cast<int>(axis)), axis, one, Scalar(x, 0));
}

// Before opset 13, all axes from `axis` on count as one.
template <Value (*kAlong)(Value, int64_t)>
Value OverClasses(const Call& call) {
  const Value x = call.Input(0);
  if (call.opset() >= 13) return kAlong(x, call.Axis(x.rank(), -1));
  Shape shape = x.shape();
  const int axis = call.Axis(x.rank(), 1);
  shape[axis] = ElementCount(std::span(shape).subspan(axis));
  shape.resize(axis + 1);
  return Reshape(kAlong(Reshape(x, shape), axis), x.shape());
}

// `scores` are log-probabilities [N, classes, ...], and the labels [N, ...].
Value LikelihoodLoss(const Call& call, Value scores) {
  Value labels = Cast(call.Input(1), DType::kInt64);
  const Value zero = Scalar(scores, 0);
  std::optional<Value> ignored;
  if (call.Find("ignore_index") != nullptr) {
    ignored = Equal(labels, call.Constant(call.Int("ignore_index")));
    labels = Select(*ignored, call.Constant(0), labels);
  }
  const auto counted = [&](Value x) { return ignored ? Select(*ignored, zero, x) : x; };
  const Value weights =
      call.HasInput(2) ? Gather(call.Input(2), labels, 0) : Full(scores, labels.shape(), 1);
  const Value picked = Squeeze(GatherElements(scores, Unsqueeze(labels, {1}), 1), {1});
  const Value losses = counted(-picked * weights);

  enum Reduction : uint8_t { kMean, kSum, kEach };
  const auto reduction =
      call.Choice<Reduction>("reduction", {{"mean", kMean}, {"sum", kSum}, {"none", kEach}});
  if (reduction == kEach) return losses;
  const Value total = ReduceAll(ReduceKind::kSum, losses);
  return reduction == kSum ? total : total / ReduceAll(ReduceKind::kSum, counted(weights));
}

Values SoftmaxCrossEntropyLoss(const Call& call) {
  const Value scores = LogSoftmax(call.Input(0), 1);
  return {LikelihoodLoss(call, scores), scores};
}

constexpr OperatorRule kReductionRules[] = {
    {"ReduceSum", Plain<ReduceKind::kSum>},
    {"ReduceMean", Plain<ReduceKind::kMean>},
    {"ReduceMax", Plain<ReduceKind::kMax>},
    {"ReduceMin", Plain<ReduceKind::kMin>},
    {"ReduceProd", Plain<ReduceKind::kProd>},
    {"ReduceL1", ReduceL1},
    {"ReduceL2", ReduceL2},
    {"ReduceSumSquare", ReduceSumSquare},
    {"ReduceLogSum", ReduceLogSum},
    {"ReduceLogSumExp", ReduceLogSumExp},
    {"ArgMax", Arg<Extreme::kLargest>, kNoGradient},
    {"ArgMin", Arg<Extreme::kSmallest>, kNoGradient},
    {"TopK", LowerTopK},
    {"CumSum", LowerCumSum},
    {"CumProd", CumProd},
    {"Softmax", OverClasses<Softmax>},
    {"LogSoftmax", OverClasses<LogSoftmax>},
    {"Hardmax", OverClasses<HardmaxAlong>, kNoGradient},
    {"NegativeLogLikelihoodLoss",
     +[](const Call& call) { return LikelihoodLoss(call, call.Input(0)); }},
    {"SoftmaxCrossEntropyLoss", SoftmaxCrossEntropyLoss},
};

}  // namespace

OperatorRules ReductionRules() { return kReductionRules; }

}  // namespace snugfit::onnx
