#include "snugfit/class_report.h"

#include "base/format.h"

namespace snugfit {
namespace {

constexpr size_t kMostPrintedColumns = 40;

std::optional<double> Share(int64_t part, int64_t whole) {
  if (whole == 0) return std::nullopt;
  return static_cast<double>(part) / static_cast<double>(whole);
}

std::string Percent(std::optional<double> share) {
  return share ? Format("{:.1f}%", *share * 100) : "-";
}

std::string ConfusionTable(const ClassReport& report, const std::vector<size_t>& shown,
                           const std::vector<std::string>& names, size_t name_width) {
  size_t width = std::to_string(shown.back()).size();
  for (const size_t row : shown) {
    width = std::max(width, std::to_string(report.classes[row].samples).size());
  }
  std::string text = Format(
      "\nconfusion: a row for each true class, a column for each guess\n{:{}}", "", name_width);
  for (const size_t column : shown) text += Format(" {:>{}}", column, width + 1);
  for (size_t i = 0; i < shown.size(); ++i) {
    text += Format("\n{:<{}}", names[i], name_width);
    for (const size_t column : shown) {
      text += Format(" {:>{}}", report.confusion[shown[i]][column], width + 1);
    }
  }
  return text + '\n';
}

}  // namespace

std::optional<double> ClassFigures::precision() const { return Share(right, predicted); }
std::optional<double> ClassFigures::recall() const { return Share(right, samples); }
std::optional<double> ClassFigures::f1() const { return Share(2 * right, samples + predicted); }

std::string ToString(const ClassReport& report) {
  std::string text = ToString(report.metrics) + '\n';
  std::vector<size_t> shown;
  std::vector<std::string> names;
  size_t width = std::string_view("class").size();
  for (size_t index = 0; index < report.classes.size(); ++index) {
    const ClassFigures& figures = report.classes[index];
    if (figures.samples + figures.predicted == 0) continue;
    shown.push_back(index);
    width = std::max(width, names.emplace_back(Format("{} {:.40}", index, figures.label)).size());
  }
  if (shown.empty()) return text;
  text += Format("\n{:<{}}  samples  precision  recall      F1\n", "class", width);
  for (size_t i = 0; i < shown.size(); ++i) {
    const ClassFigures& figures = report.classes[shown[i]];
    text += Format("{:<{}} {:>8} {:>10} {:>7} {:>7}\n", names[i], width, figures.samples,
                   Percent(figures.precision()), Percent(figures.recall()), Percent(figures.f1()));
  }
  if (report.confusion.empty() || shown.size() > kMostPrintedColumns) return text;
  return text + ConfusionTable(report, shown, names, width);
}

}  // namespace snugfit
