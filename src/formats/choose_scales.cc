#include "formats/choose_scales.h"

#include "graph/ops/checks.h"
#include "graph/quantized_bytes.h"

namespace snugfit {
namespace {

// Kernels fold scales into one fixed-point multiplier, which must not vanish or grow too large. So
// a dead channel, or an activation that stays near zero, gets a scale that is not far from usual.
constexpr float kLeastShareOfWidestChannel = 1e-5F;
constexpr float kLeastShareOfOldScale = 1e-3F;
constexpr float kLeastScale = 1e-12F;

// Weights leave out the lowest integer, and some use only seven bits: kernels that add two products
// in 16 bits count on that.
IntegerRange UsableIntegers(const QuantizedTensor& tensor) {
  IntegerRange range = RangeOf(tensor.type.dtype);
  if (!tensor.is_weight) return range;
  if (tensor.has_four_bits) return {-7, 7};
  ++range.low;
  if (!tensor.bytes || !tensor.keeps_zero_points) return range;
  const std::vector<Bounds> bounds = BoundsOfChannels(tensor, *RealBytes(tensor));
  double reach = 0;
  for (size_t i = 0; i < bounds.size(); ++i) {
    const float steps = std::max(-bounds[i].low, bounds[i].high) / tensor.quantization.scales[i];
    reach = std::fmax(reach, std::round(steps));
  }
  if (reach != 63 && reach != 64) return range;
  const int32_t centre = tensor.quantization.zero_points[0];
  return {std::max(range.low, centre - reach), centre + reach};
}

float ScaleAround(int32_t zero_point, const Bounds& bounds, const IntegerRange& range) {
  const auto per_step = [](double real, double steps) { return steps > 0 ? real / steps : 0; };
  return static_cast<float>(std::max(per_step(bounds.high, range.high - zero_point),
                                     per_step(-bounds.low, zero_point - range.low)));
}

}  // namespace

Quantization ChooseScales(const QuantizedTensor& like, const std::vector<Bounds>& bounds) {
  const IntegerRange range = UsableIntegers(like);
  Quantization chosen = like.quantization;
  chosen.zero_points.resize(bounds.size(), like.quantization.zero_points[0]);
  chosen.scales.clear();
  for (size_t i = 0; i < bounds.size(); ++i) {
    chosen.scales.push_back(like.keeps_zero_points
                                ? ScaleAround(chosen.zero_points[i], bounds[i], range)
                                : (bounds[i].high - bounds[i].low) / (range.high - range.low));
  }
  const float widest = std::ranges::max(chosen.scales);
  const float old = std::ranges::max(like.quantization.scales);
  const float least = widest == 0      ? old
                      : like.is_weight ? widest * kLeastShareOfWidestChannel
                                       : old * kLeastShareOfOldScale;
  for (size_t i = 0; i < bounds.size(); ++i) {
    chosen.scales[i] = std::max({chosen.scales[i], least, kLeastScale});
    if (like.keeps_zero_points || widest == 0) continue;
    chosen.zero_points[i] = static_cast<int32_t>(
        std::min(range.low + std::round(-bounds[i].low / chosen.scales[i]), range.high));
  }
  return chosen;
}

Quantization BiasScales(float input_scale, const Quantization& weights) {
  Quantization bias{weights.scales, std::vector<int32_t>(weights.scales.size())};
  for (float& scale : bias.scales) scale *= input_scale;
  return bias;
}

QuantizedTensor QuantizeLike(const QuantizedTensor& like, const Shape& shape,
                             const SharedBytes& reals) {
  QuantizedTensor tensor = like;
  tensor.type.shape = shape;
  if (!like.blocks) {
    if (!like.quantization.per_tensor()) {
      tensor.quantization.scales.resize(
          shape[NormalizeAxis(like.quantization.axis, tensor.type.rank())]);
    }
    tensor.quantization = ChooseScales(like, BoundsOfChannels(tensor, *reals));
  }
  tensor.bytes = QuantizedBytes(tensor, reals);
  return tensor;
}

}  // namespace snugfit
