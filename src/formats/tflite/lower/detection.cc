#include <cmath>

#include "base/fail.h"
#include "formats/layers/arrange.h"
#include "formats/layers/suppression.h"
#include "formats/tflite/operators.h"
#include "graph/ops/elementwise.h"
#include "graph/ops/indexing.h"
#include "graph/ops/movement.h"
#include "graph/ops/reduce.h"
#include "graph/ops/top_k.h"

namespace snugfit::tflite {
namespace {

// The largest float32 below `limit`: what exceeds it is at least the limit.
Value JustBelow(Value like, double limit) {
  return Scalar(like, std::nextafter(static_cast<float>(limit), -kInfinity));
}

Value IsPicked(Value scores) { return Less(Scalar(scores, -kInfinity), scores); }
Value ZeroUnless(Value picked, Value x) { return Select(picked, x, Scalar(x, 0)); }
Value CountOf(Value picked, DType dtype) {
  return ReduceAll(ReduceKind::kSum, Cast(picked, dtype));
}

// Version 5 adds soft suppression, and the scores as an output.
Values NonMaxSuppression(const Operation& op) {
  enum Slot { kBoxes, kScores, kCount, kOverlapLimit, kScoreFloor, kSigma };
  const Value scores = Unsqueeze(op.Input(kScores), {0});
  Suppression suppression{JustBelow(scores, op.Number(kOverlapLimit)), op.ScalarInput(kScoreFloor)};
  if (op.Has(kSigma) && op.Number(kSigma) > 0)
    suppression.decay = Scalar(scores, -0.5 / op.Number(kSigma));
  const auto picks = suppression.Run(op.Input(kBoxes), scores, op.Integer(kCount));
  const Value best = Squeeze(picks.scores, {0});
  const Value picked = IsPicked(best);
  Values outputs = {ZeroUnless(picked, Cast(Squeeze(picks.indices, {0}), DType::kInt32))};
  if (op.Has(kSigma)) outputs.push_back(ZeroUnless(picked, best));
  outputs.push_back(CountOf(picked, DType::kInt32));
  return outputs;
}

// From offsets against anchors, both as (y, x, height, width), to corners.
Value DecodeBoxes(Value encodings, Value anchors, const CustomOptions& options) {
  const std::vector scales = {options.Number("y_scale"), options.Number("x_scale"),
                              options.Number("h_scale"), options.Number("w_scale")};
  const Value divisors = anchors.graph().AddConstant(Array({4}, scales).Cast(DType::kFloat32));
  const Values offsets = Split(Slice(encodings, 1, {0, 4}) / divisors, 1, {2, 2});
  const Values anchor = Split(anchors, 1, {2, 2});
  const Value center = offsets[0] * anchor[1] + anchor[0];
  const Value reach = Unary(UnaryKind::kExp, offsets[1]) * anchor[1] * 0.5;
  return Concat({center - reach, center + reach}, 1);
}

// Vectors of one length. A score is -infinity where there is no detection.
struct Detections {
  Value boxes;  // indices
  Value classes;
  Value scores;
};

// Each box competes with its best class only. `scores` are [N, classes].
Detections DetectAcrossClasses(const Suppression& suppression, Value boxes, Value scores,
                               int64_t count) {
  const TopElements best = TopK(Extreme::kLargest, scores, 1);
  const auto picks = suppression.Run(boxes, Reshape(best.values, {1, -1}), count);
  const Value indices = Reshape(picks.indices, {-1});
  return {indices, Gather(Reshape(best.indices, {-1}), indices, 0), Reshape(picks.scores, {-1})};
}

Detections DetectWithinClasses(const Suppression& suppression, Value boxes, Value scores,
                               int64_t count, int64_t count_per_class) {
  const int64_t rounds = std::min(count, count_per_class);
  const auto picks = suppression.Run(boxes, Transpose(scores, {1, 0}), rounds);
  // The padding makes sure that there are `count` to choose from.
  const auto flatten = [&](Value x, double fill) {
    return Pad(Reshape(x, {-1}), {0}, {count}, fill);
  };
  const TopElements best = TopK(Extreme::kLargest, flatten(picks.scores, -kInfinity), count);
  return {Gather(flatten(picks.indices, 0), best.indices, 0),
          best.indices / Scalar(best.indices, static_cast<double>(rounds)), best.values};
}

// The end of an SSD detector. It gives boxes, classes, scores and their number.
Values DetectionPostProcess(const Operation& op) {
  const CustomOptions options = op.Attributes();
  const Value boxes = DecodeBoxes(Squeeze(op.Input(0), {0}), op.Input(2), options);
  const Value all_scores = Squeeze(op.Input(1), {0});
  const int64_t classes = options.Integer("num_classes");  // a background class may precede them
  const Value scores = Slice(all_scores, 1, {all_scores.dim(1) - classes, classes});
  if (options.Integer("max_classes_per_detection") != 1) {
    Reject("more than one class for each detection is not supported");
  }
  const Suppression suppression{Scalar(scores, options.Number("nms_iou_threshold")),
                                JustBelow(scores, options.Number("nms_score_threshold"))};
  const int64_t count = options.Integer("max_detections");
  const Detections found = options.Number("use_regular_nms", 0) == 0
                               ? DetectAcrossClasses(suppression, boxes, scores, count)
                               : DetectWithinClasses(suppression, boxes, scores, count,
                                                     options.Integer("detections_per_class", 100));
  const Value picked = IsPicked(found.scores);
  return {Unsqueeze(ZeroUnless(Unsqueeze(picked, {1}), Gather(boxes, found.boxes, 0)), {0}),
          Unsqueeze(ZeroUnless(picked, Cast(found.classes, DType::kFloat32)), {0}),
          Unsqueeze(ZeroUnless(picked, found.scores), {0}),
          Unsqueeze(CountOf(picked, DType::kFloat32), {0})};
}

using enum fb::Builtin;

constexpr OperatorRule kDetectionRules[] = {
    {NON_MAX_SUPPRESSION_V4, NonMaxSuppression, kNoGradient},
    {NON_MAX_SUPPRESSION_V5, NonMaxSuppression, kNoGradient},
    {CUSTOM, DetectionPostProcess, kNoGradient, "TFLite_Detection_PostProcess"},
};

}  // namespace

OperatorRules DetectionRules() { return kDetectionRules; }

}  // namespace snugfit::tflite
