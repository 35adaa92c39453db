#include "formats/layers/resize.h"

#include <cmath>

#include "base/fail.h"
#include "formats/onnx/operators.h"
#include "graph/ops/checks.h"
#include "graph/ops/elementwise.h"
#include "graph/ops/movement.h"

namespace snugfit::onnx {
namespace {

enum class Coordinates : uint8_t {
  kHalfPixel,
  kHalfPixelSymmetric,
  kPytorchHalfPixel,
  kAlignCorners,
  kAsymmetric,
  kHalfPixelForNearest,
  kCrop,
};

// In float, since that is what decides a tie between two neighbours in ONNX Runtime.
struct AxisPlan {
  int axis = 0;
  int64_t old_size = 0;
  int64_t size = 0;
  float scale = 1;
  float exact_size = 0;  // before it is rounded down to `size`
  float crop_start = 0;
  float crop_end = 1;

  float SourceOf(int64_t position, Coordinates coordinates) const {
    const auto x = static_cast<float>(position);
    const auto last = static_cast<float>(old_size - 1);
    const float centered = (x + 0.5F) / scale - 0.5F;
    switch (coordinates) {
      case Coordinates::kHalfPixel:
        return centered;
      case Coordinates::kHalfPixelSymmetric:
        return centered + old_size / 2.0F * (1 - size / exact_size);
      case Coordinates::kPytorchHalfPixel:
        return size > 1 ? centered : 0;
      case Coordinates::kAlignCorners:
        return size > 1 ? x * last / (exact_size - 1) : 0;
      case Coordinates::kAsymmetric:
        return x / scale;
      case Coordinates::kHalfPixelForNearest:
        return (x + 0.5F) / scale;
      case Coordinates::kCrop:
        break;
    }
    const float span = (crop_end - crop_start) * last;
    return crop_start * last + (size > 1 ? x * span / (exact_size - 1) : span / 2);
  }
};

bool IsGiven(const Call& call, int slot) {
  return call.HasInput(slot) && call.Input(slot).type().elements() > 0;
}

std::vector<AxisPlan> AxesOf(const Call& call, size_t count) {
  const Value x = call.Input(0);
  const std::vector<int> all = IdentityPermutation(x.rank());
  std::vector<AxisPlan> plans;
  for (const int64_t given : call.Ints("axes", {all.begin(), all.end()})) {
    const int axis = NormalizeAxis(given, x.rank());
    plans.push_back({axis, x.dim(axis)});
  }
  if (plans.size() != count) Reject("it has {} sizes or scales for {} axes", count, plans.size());
  return plans;
}

void SetScale(AxisPlan& plan, float scale, float rounding) {
  plan.scale = scale;
  plan.exact_size = scale * plan.old_size;
  if (!(scale > 0 && plan.exact_size <= Graph::kMaxTensorElements)) {
    Reject("an axis of {} cannot be scaled by {}", plan.old_size, scale);
  }
  plan.size = static_cast<int64_t>(plan.exact_size + rounding);
}

std::vector<AxisPlan> PlanByScales(const Call& call, const std::vector<float>& scales) {
  std::vector<AxisPlan> plans = AxesOf(call, scales.size());
  for (size_t i = 0; i < plans.size(); ++i) SetScale(plans[i], scales[i], 0);
  return plans;
}

std::vector<AxisPlan> PlanBySizes(const Call& call, const Shape& sizes) {
  std::vector<AxisPlan> plans = AxesOf(call, sizes.size());
  for (size_t i = 0; i < plans.size(); ++i) {
    plans[i].size = sizes[i];
    plans[i].exact_size = static_cast<float>(sizes[i]);
    plans[i].scale = plans[i].exact_size / static_cast<float>(plans[i].old_size);
  }
  enum Policy : uint8_t { kStretch, kWithin, kAround };
  const auto policy = call.Choice<Policy>(
      "keep_aspect_ratio_policy",
      {{"stretch", kStretch}, {"not_larger", kWithin}, {"not_smaller", kAround}});
  if (policy == kStretch) return plans;
  const auto [least, most] = std::ranges::minmax(plans, {}, &AxisPlan::scale);
  for (AxisPlan& plan : plans) SetScale(plan, policy == kWithin ? least.scale : most.scale, 0.5F);
  return plans;
}

ResizeFilter FilterOf(const Call& call) {
  return call.Choice<ResizeFilter>("mode", {{"nearest", ResizeFilter::kNearest},
                                            {"linear", ResizeFilter::kLinear},
                                            {"bilinear", ResizeFilter::kLinear},
                                            {"cubic", ResizeFilter::kCubic}});
}

// Where a crop reaches outside the input, the output is `fill`.
Value FillOutside(Value y, const AxisPlan& plan, float fill) {
  std::vector<uint8_t> outside;
  for (int64_t position = 0; position < plan.size; ++position) {
    const float source = plan.SourceOf(position, Coordinates::kCrop);
    outside.push_back(source < 0 || source > static_cast<float>(plan.old_size - 1));
  }
  Shape shape(y.rank(), 1);
  shape[plan.axis] = plan.size;
  const Value mask = y.graph().AddConstant(Array(shape, outside).Cast(DType::kBool));
  return Select(mask, Scalar(y, fill), y);
}

Value ResizeAxes(const Call& call, const std::vector<AxisPlan>& plans, Coordinates coordinates,
                 const std::function<Interpolation(const AxisPlan&)>& interpolation_of) {
  Value x = call.Input(0);
  for (const AxisPlan& plan : plans) {
    if (plan.size == plan.old_size && plan.scale == 1 && coordinates != Coordinates::kCrop)
      continue;
    x = ResizeAxis(x, plan.axis, plan.size, interpolation_of(plan),
                   [&](int64_t position) { return plan.SourceOf(position, coordinates); });
  }
  for (const AxisPlan& plan : plans) {
    if (coordinates != Coordinates::kCrop) break;
    x = FillOutside(x, plan, call.Float("extrapolation_value", 0));
  }
  return x;
}

// Resize in opset 10 is this too.
Value Upsample(const Call& call) {
  const Attribute* scales = call.Find("scales");
  const auto plans =
      PlanByScales(call, scales != nullptr ? scales->floats : call.Evaluated(1).ToVector<float>());
  return ResizeAxes(call, plans, Coordinates::kAsymmetric, [&](const AxisPlan& plan) {
    return Interpolation{FilterOf(call), plan.scale < 1 ? NearestRule::kUp : NearestRule::kDown};
  });
}

Value Resize(const Call& call) {
  if (call.opset() < 11) return Upsample(call);
  std::vector<AxisPlan> plans = IsGiven(call, 3)
                                    ? PlanBySizes(call, call.InputInts(3))
                                    : PlanByScales(call, call.Evaluated(2).ToVector<float>());
  const auto coordinates =
      call.Choice<Coordinates>("coordinate_transformation_mode",
                               {{"half_pixel", Coordinates::kHalfPixel},
                                {"half_pixel_symmetric", Coordinates::kHalfPixelSymmetric},
                                {"pytorch_half_pixel", Coordinates::kPytorchHalfPixel},
                                {"align_corners", Coordinates::kAlignCorners},
                                {"asymmetric", Coordinates::kAsymmetric},
                                {"tf_half_pixel_for_nn", Coordinates::kHalfPixelForNearest},
                                {"tf_crop_and_resize", Coordinates::kCrop}});
  if (coordinates == Coordinates::kCrop) {
    const std::vector<float> box = call.Evaluated(1).ToVector<float>();
    if (box.size() != 2 * plans.size()) Reject("its roi must have {} values", 2 * plans.size());
    for (size_t i = 0; i < plans.size(); ++i) {
      plans[i].crop_start = box[i];
      plans[i].crop_end = box[plans.size() + i];
    }
  }
  const auto rounding =
      call.Choice<NearestRule>("nearest_mode", {{"round_prefer_floor", NearestRule::kHalfDown},
                                                {"round_prefer_ceil", NearestRule::kHalfUp},
                                                {"floor", NearestRule::kDown},
                                                {"ceil", NearestRule::kUp}});
  return ResizeAxes(call, plans, coordinates, [&](const AxisPlan& plan) {
    return Interpolation{FilterOf(call), rounding, call.Float("cubic_coeff_a", -0.75F),
                         call.Flag("exclude_outside"),
                         call.Flag("antialias") ? std::max(1 / plan.scale, 1.0F) : 1};
  });
}

constexpr OperatorRule kResizeRules[] = {{"Resize", Resize}, {"Upsample", Upsample}};

}  // namespace

OperatorRules ResizeRules() { return kResizeRules; }

}  // namespace snugfit::onnx
