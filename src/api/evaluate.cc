#include <atomic>

#include "api/sample_io.h"
#include "api/workspace.h"
#include "passes/batching.h"
#include "snugfit/class_report.h"

namespace snugfit {
namespace {

// `held_bytes` is what the witness keeps.
Metrics Measure(Objective& objective, const Dataset& data, const EvalOptions& options,
                const SampleIo::Witness& witness = {}, int64_t held_bytes = 0) {
  const DatasetSamples samples(objective, data);
  objective.DropTotal();
  const Graph& graph = objective.graph;

  ThreadPool pool(ThreadsOf(options.runtime));
  const Workload workload{[&](int64_t micro_batch) { return AddBatchAxis(graph, micro_batch); },
                          std::min(options.batch, samples.count()),
                          BookkeepingBytes(graph, /*trains=*/false) + objective.model.held_bytes() +
                              data.working_bytes() + held_bytes};
  Workspace workspace(workload, options.runtime, pool);
  SampleIo io(objective, workspace.plan().schedule.split);
  io.SetWitness(witness);
  return io.Evaluate(workspace.executor(), SampleStream(samples), 0, samples.count());
}

// Zero unless each row of the first term is of one class.
int64_t CountClasses(const Objective& objective) {
  const Objective::Term& term = objective.terms[0];
  if (objective.slots[objective.first_target()].classes > 0 || term.loss == Loss::kCrossEntropy) {
    return term.classes;
  }
  return term.loss == Loss::kBinaryCrossEntropy && term.classes == 1 ? 2 : 0;
}

}  // namespace

Metrics Evaluate(const Model& model, const Dataset& data, const EvalOptions& options) {
  Objective objective(model, options, &data);
  return Measure(objective, data, options);
}

ClassReport EvaluateByClass(const Model& model, const Dataset& data, const EvalOptions& options) {
  Objective objective(model, options, &data);
  const int64_t classes = CountClasses(objective);
  if (classes == 0 || classes > ClassReport::kMostClasses)
    return {Measure(objective, data, options)};
  ClassReport report{.classes = std::vector<ClassFigures>(classes)};
  if (std::vector<std::string> names = ClassNames(model, data);
      objective.terms[0].output == 0 && std::ssize(names) == classes) {
    for (int64_t i = 0; i < classes; ++i) report.classes[i].label = std::move(names[i]);
  }
  const int64_t rows = classes <= ClassReport::kMostConfusedClasses ? classes : 0;
  report.confusion.assign(rows, std::vector<int64_t>(rows));
  const auto tally = [&](int64_t truth, int64_t guess) {
    const auto add = [](int64_t& count) {
      std::atomic_ref(count).fetch_add(1, std::memory_order_relaxed);
    };
    add(report.classes[truth].samples);
    add(report.classes[guess].predicted);
    if (truth == guess) add(report.classes[truth].right);
    if (rows > 0) add(report.confusion[truth][guess]);
  };
  report.metrics = Measure(objective, data, options, tally,
                           classes * 2 * sizeof(ClassFigures) + rows * rows * sizeof(int64_t));
  return report;
}

}  // namespace snugfit
