#include "snugfit/class_report.h"
#include "task.h"

namespace snugfit::cli {
namespace {

// What the figures take as JSON, and then as its text.
int64_t PrintedBytes(int64_t classes) {
  constexpr int64_t kPerClass = 1024;
  constexpr int64_t kPerCell = 32;
  return (classes <= ClassReport::kMostClasses ? classes * kPerClass : 0) +
         (classes <= ClassReport::kMostConfusedClasses ? classes * classes * kPerCell : 0);
}

}  // namespace

Result Eval(const Flags& flags) {
  const Task task = LoadTask(flags);
  EvalOptions options = flags.options;
  options.runtime.host_bytes += PrintedBytes(task.model.classes());
  const ClassReport report = EvaluateByClass(task.model, *task.data, options);
  Result result{{{"samples", report.metrics.samples},
                 {"loss", report.metrics.loss},
                 {"accuracy", OrNull(report.metrics.accuracy)},
                 {"skipped_files", task.skipped_files()},
                 {"classes", nullptr},
                 {"confusion", nullptr}},
                ToString(report)};
  for (const ClassFigures& figures : report.classes) {
    result.json["classes"].push_back({{"label", OrNullIfEmpty(figures.label)},
                                      {"samples", figures.samples},
                                      {"precision", OrNull(figures.precision())},
                                      {"recall", OrNull(figures.recall())},
                                      {"f1", OrNull(figures.f1())}});
  }
  if (!report.confusion.empty()) result.json["confusion"] = report.confusion;
  return result;
}

}  // namespace snugfit::cli
