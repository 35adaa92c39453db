#include "api/sample_io.h"
#include "api/workspace.h"
#include "graph/rewrite.h"
#include "passes/batching.h"

namespace snugfit {

Metrics Evaluate(const Model& model, const Dataset& data, const EvalOptions& options) {
  Objective objective(model, options, &data);
  const DatasetSamples samples(objective, data);
  Graph& graph = objective.graph;
  graph.outputs.pop_back();  // the total serves only the gradient
  Prune(graph);

  ThreadPool pool(ThreadsOf(options.runtime));
  const Workload workload{
      [&](int64_t micro_batch) { return AddBatchAxis(graph, micro_batch); },
      std::min(options.batch, samples.count()),
      BookkeepingBytes(graph, /*trains=*/false) + model.held_bytes() + data.working_bytes()};
  Workspace workspace(workload, options.runtime, pool);
  return SampleIo(objective, workspace.plan().schedule.split)
      .Evaluate(workspace.executor(), SampleStream(samples), 0, samples.count());
}

}  // namespace snugfit
