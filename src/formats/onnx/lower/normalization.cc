#include "formats/layers/normalization.h"

#include "base/fail.h"
#include "formats/layers/arrange.h"
#include "formats/onnx/operators.h"
#include "graph/ops/elementwise.h"
#include "graph/ops/movement.h"
#include "graph/ops/normalize.h"
#include "graph/ops/reduce.h"

namespace snugfit::onnx {
namespace {

float Epsilon(const Call& call) { return call.Float("epsilon", 1e-5F); }

Value BatchNormalization(const Call& call) {
  const Value x = call.Input(0);
  const auto normalize = [&](Value channels_last) {
    const auto vector = [&](int slot) { return Reshape(call.Input(slot), {-1}); };
    const Values operands = {vector(1), vector(2), vector(3), vector(4)};
    return BatchNorm(channels_last, operands[0], operands[1], operands[2], operands[3],
                     Epsilon(call));
  };
  // Without "spatial" each element of a sample is a channel, and a vector has a single one.
  if (!call.Flag("spatial", true) || x.rank() == 1) {
    return Reshape(normalize(Reshape(x, {x.dim(0), -1})), x.shape());
  }
  return MoveAxis(normalize(MoveAxis(x, 1, -1)), -1, 1);
}

Value NormalizeGroups(const Call& call, int64_t groups, Value scale, Value shift) {
  return MoveAxis(GroupNorm(MoveAxis(call.Input(0), 1, -1), groups, scale, shift, Epsilon(call)),
                  -1, 1);
}

Value InstanceNormalization(const Call& call) {
  return NormalizeGroups(call, call.Input(0).dim(1), call.Input(1), call.Input(2));
}

Value GroupNormalization(const Call& call) {
  // Opset 18 has a scale and a shift for each group; opset 21 has them for each channel.
  const auto for_each_channel = [&](int slot) {
    const Value given = call.Input(slot);
    const int64_t repeats = call.Input(0).dim(1) / std::max<int64_t>(given.dim(0), 1);
    return Reshape(Tile(Unsqueeze(given, {1}), {1, repeats}), {-1});
  };
  const Value scale = for_each_channel(1);
  return NormalizeGroups(call, call.Int("num_groups"), scale, for_each_channel(2));
}

Value NormalizeRows(const Call& call, NormKind kind) {
  for (const int slot : {1, 2}) {
    if (call.HasInput(slot)) MarkWeight(call.Input(slot), WeightKind::kNormalization);
  }
  return Normalize(kind, call.Input(0), Epsilon(call), call.Input(1), call.OptionalInput(2),
                   call.Int("axis", -1));
}

Values LayerNormalization(const Call& call) {
  const Value y = NormalizeRows(call, NormKind::kLayer);
  if (!call.Wants(1) && !call.Wants(2)) return {y};
  const Value x = call.Input(0);
  Shape axes;
  for (int axis = call.Axis(x.rank(), -1); axis < x.rank(); ++axis) axes.push_back(axis);
  const Value mean = Reduce(ReduceKind::kMean, x, axes, /*keep_axes=*/true);
  const Value centered = x - mean;
  const Value variance = Reduce(ReduceKind::kMean, centered * centered, axes, /*keep_axes=*/true);
  return {y, mean, Unary(UnaryKind::kRsqrt, variance + Epsilon(call))};
}

Value MeanVarianceNormalization(const Call& call) {
  // The operator adds 1e-9 to the standard deviation.
  return Standardize(call.Input(0), call.Ints("axes", {0, 2, 3}), 1e-18F);
}

Value Lrn(const Call& call) {
  const int64_t size = call.Int("size");
  if (size < 1) Reject("its size is {}, but must be positive", size);
  const Value y = LocalResponseNorm(MoveAxis(call.Input(0), 1, -1), (size - 1) / 2, size / 2,
                                    call.Float("bias", 1), call.Float("alpha", 1e-4F) / size,
                                    call.Float("beta", 0.75F));
  return MoveAxis(y, -1, 1);
}

Value LpNormalization(const Call& call) {
  // The bound only keeps a vector of zeros at zero. Its square is still a normal float.
  return LpNormalize(call.Input(0), call.Int("p", 2), call.Int("axis", -1), 1e-18F);
}

constexpr OperatorRule kRules[] = {
    {"BatchNormalization", BatchNormalization},
    {"GroupNormalization", GroupNormalization},
    {"InstanceNormalization", InstanceNormalization},
    {"LayerNormalization", LayerNormalization},
    {"LpNormalization", LpNormalization},
    {"LRN", Lrn},
    {"MeanVarianceNormalization", MeanVarianceNormalization},
    {"RMSNormalization", +[](const Call& call) { return NormalizeRows(call, NormKind::kRms); }},
};

}  // namespace

OperatorRules NormalizationRules() { return kRules; }

}  // namespace snugfit::onnx
