#include <algorithm>
#include <cmath>
#include <utility>

#include "api/html.h"
#include "base/format.h"
#include "snugfit/trainer.h"

namespace snugfit {
namespace {

constexpr std::string_view kTrainingColour = "#0072b2";
constexpr std::string_view kValidationColour = "#d55e00";

// Loss or accuracy against steps.
class CurveChart {
 public:
  CurveChart(const FitResult& fit, bool of_accuracy) : fit_(fit), of_accuracy_(of_accuracy) {
    if (fit.before) validations_.push_back({0, *fit.before});
    validations_.insert(validations_.end(), fit.validation_curve.begin(),
                        fit.validation_curve.end());
    std::vector<double> values;
    for (const auto* curve : {&fit.training_curve, &std::as_const(validations_)}) {
      for (const CurvePoint& point : *curve) {
        if (const std::optional<double> value = ValueOf(point)) values.push_back(*value);
      }
    }
    is_empty_ = values.empty();
    if (is_empty_ || of_accuracy) return;
    // A new task's first losses would flatten all the rest.
    std::ranges::sort(values);
    const double high = std::min(values.back(), 2 * values[values.size() * 9 / 10]);
    if (!(high > 0)) return;
    const double unit = std::pow(10, std::floor(std::log10(high / kTicks)));
    top_ = std::ceil(high / kTicks / unit) * unit * kTicks;
  }

  std::string Render() const {
    if (is_empty_) return "";
    std::string svg = Format(R"(<svg class="half" viewBox="-56 -32 {} {}" role="img">)",
                             kWidth + 80, kHeight + 64);
    svg += html::Label(0, -14, "start", of_accuracy_ ? "accuracy" : "loss");
    for (int tick = 0; tick <= kTicks; ++tick) {
      const double value = top_ * tick / kTicks;
      svg += Format(R"(<path d="M0 {:.1f}H{}" stroke="#ddd"/>)", Y(value), kWidth);
      svg += html::Label(-8, Y(value) + 4, "end", Spell(value));
    }
    svg += html::Label(0, kHeight + 20, "start", "0");
    svg += html::Label(kWidth, kHeight + 20, "end", Format("step {}", fit_.steps));
    svg += Line(fit_.training_curve, kTrainingColour) + Line(validations_, kValidationColour);
    for (const CurvePoint& point : validations_) {
      if (!ValueOf(point)) continue;
      svg += Format(
          R"(<circle cx="{:.1f}" cy="{:.1f}" r="{}" fill="{}"><title>step {}: {}</title></circle>)",
          X(point.step), Y(*ValueOf(point)), point.step == fit_.kept_step ? 6 : 3,
          kValidationColour, point.step, Spell(*ValueOf(point)));
    }
    return svg + "</svg>";
  }

 private:
  static constexpr double kWidth = 500;
  static constexpr double kHeight = 260;
  static constexpr int kTicks = 4;

  std::optional<double> ValueOf(const CurvePoint& point) const {
    return of_accuracy_ ? point.metrics.accuracy : point.metrics.loss;
  }
  std::string Spell(double value) const {
    return of_accuracy_ ? Format("{:.4g}%", 100 * value) : Format("{:.4g}", value);
  }
  double X(int64_t step) const {
    return kWidth * static_cast<double>(step) / std::max(static_cast<double>(fit_.steps), 1.0);
  }
  double Y(double value) const { return kHeight * (1 - std::clamp(value / top_, 0.0, 1.02)); }

  std::string Line(const std::vector<CurvePoint>& curve, std::string_view colour) const {
    std::string points;
    for (const CurvePoint& point : curve) {
      if (ValueOf(point)) points += Format("{:.1f},{:.1f} ", X(point.step), Y(*ValueOf(point)));
    }
    return Format(R"(<polyline points="{}" fill="none" stroke="{}"/>)", points, colour);
  }

  const FitResult& fit_;
  bool of_accuracy_;
  std::vector<CurvePoint> validations_;
  bool is_empty_ = false;
  double top_ = 1;
};

}  // namespace

std::string RenderHtml(const FitResult& fit, const MemoryReport& memory, const std::string& title) {
  std::string body = Format("<p>{}.</p>\n", ToString(fit.choices));
  if (fit.before && fit.after) {
    body += Format("<p>Before: {}.<br>After step {}: {}.</p>\n", ToString(*fit.before),
                   fit.kept_step, ToString(*fit.after));
  }
  body += Format(
      "<h2>Curves</h2>\n<p class=\"legend\">{}{}</p>\n{}{}\n<h2>Memory</h2>\n{}",
      html::LegendEntry(kTrainingColour, "training batches"),
      fit.before ? html::LegendEntry(kValidationColour, "validation; the large point was kept")
                 : "",
      CurveChart(fit, false).Render(), CurveChart(fit, true).Render(), html::MemorySection(memory));
  return html::Page(title, "training report", body);
}

}  // namespace snugfit
