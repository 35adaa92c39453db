#include "formats/layers/normalization.h"
#include "formats/tflite/operators.h"
#include "graph/ops/movement.h"
#include "graph/ops/normalize.h"

namespace snugfit::tflite {
namespace {

Value L2Normalization(const Operation& op) {
  constexpr float kSmallestNorm = 1e-6F;
  return Activate(LpNormalize(op.Input(0), 2, -1, kSmallestNorm),
                  op.Options<fb::L2NormOptions>().activation());
}

Value LocalResponse(const Operation& op) {
  const auto& options = op.Options<fb::LocalResponseNormalizationOptions>();
  return LocalResponseNorm(op.Input(0), options.radius(), options.radius(), options.bias(),
                           options.alpha(), options.beta());
}

// An image is [N, H, W, C], but a sequence is [N, C, L].
Value InstanceNorm(const Operation& op) {
  const auto& options = op.Options<fb::InstanceNormOptions>();
  const Value x = op.Input(0);
  const int channel_axis = x.rank() == 3 ? 1 : -1;
  const Value y =
      GroupNorm(MoveAxis(x, channel_axis, -1), x.dim(channel_axis), Reshape(op.Input(1), {-1}),
                Reshape(op.Input(2), {-1}), options.epsilon());
  return Activate(MoveAxis(y, -1, channel_axis), options.activation());
}

Value RmsNorm(const Operation& op) {
  const Value scale = op.Input(1);
  const std::optional<Value> shift = op.OptionalInput(2);
  MarkWeight(scale, WeightKind::kNormalization);
  if (shift) MarkWeight(*shift, WeightKind::kNormalization);
  return Normalize(NormKind::kRms, op.Input(0), op.Options<fb::RmsNormOptions>().epsilon(), scale,
                   shift);
}

// TensorFlow's operator and defaults. "Training" uses the statistics of the call's own input.
Value FusedBatchNorm(const Operation& op) {
  const CustomOptions options = op.Attributes();
  const auto epsilon = static_cast<float>(options.Number("epsilon", 1e-4));
  const int channel_axis = options.Text("data_format").starts_with("NC") ? 1 : -1;
  const Value x = MoveAxis(op.Input(0), channel_axis, -1);
  if (options.Number("is_training", 1) == 0) {
    return MoveAxis(BatchNorm(x, op.Input(1), op.Input(2), op.Input(3), op.Input(4), epsilon), -1,
                    channel_axis);
  }
  const Value rows = Standardize(Reshape(x, {-1, x.dim(-1)}), {0}, epsilon);
  return MoveAxis(Reshape(ScaleAndShift(rows, op.Input(1), op.Input(2)), x.shape()), -1,
                  channel_axis);
}

using enum fb::Builtin;

constexpr OperatorRule kNormalizationRules[] = {
    {INSTANCE_NORM, InstanceNorm},
    {L2_NORMALIZATION, L2Normalization},
    {LOCAL_RESPONSE_NORMALIZATION, LocalResponse},
    {RMS_NORM, RmsNorm},
    {CUSTOM, FusedBatchNorm, kHasGradient, "FusedBatchNormV3"},
};

}  // namespace

OperatorRules NormalizationRules() { return kNormalizationRules; }

}  // namespace snugfit::tflite
