#include "api/curves.h"

#include <cmath>

namespace snugfit {
namespace {

CurvePoint MeanOf(const CurvePoint& earlier, const CurvePoint& later) {
  const Metrics& a = earlier.metrics;
  const Metrics& b = later.metrics;
  const double share = static_cast<double>(b.samples) / static_cast<double>(a.samples + b.samples);
  Metrics mean{a.samples + b.samples, std::lerp(a.loss, b.loss, share),
               a.accuracy ? a.accuracy : b.accuracy};
  if (a.accuracy && b.accuracy) mean.accuracy = std::lerp(*a.accuracy, *b.accuracy, share);
  return {later.step, mean};
}

}  // namespace

void AddBatch(std::vector<CurvePoint>& curve, const CurvePoint& batch) {
  // The first point ends after as many steps as every point has.
  if (!curve.empty() && curve.back().step % curve[0].step != 0) {
    curve.back() = MeanOf(curve.back(), batch);
    return;
  }
  if (curve.size() == kMostCurvePoints) {
    for (size_t i = 0; i < curve.size() / 2; ++i) curve[i] = MeanOf(curve[2 * i], curve[2 * i + 1]);
    curve.resize(curve.size() / 2);
  }
  curve.push_back(batch);
}

void AddValidation(std::vector<CurvePoint>& curve, const CurvePoint& validation) {
  if (curve.size() == kMostCurvePoints) {
    for (size_t i = 0; i < curve.size() / 2; ++i) curve[i] = curve[2 * i];
    curve.resize(curve.size() / 2);
  }
  curve.push_back(validation);
}

}  // namespace snugfit
