#pragma once

#include <functional>

#include "backends/backend.h"
#include "runtime/plan.h"

namespace snugfit {

struct CompileRequest {
  // The whole graph, for a micro-batch of the given size; the same each time it is asked for.
  std::function<Graph(int64_t micro_batch)> build;
  const Backend* backend = nullptr;
  int64_t batch = 1;
  int threads = 1;
  Planner planner = Planner::kBest;
  // Leaves no choice of the micro-batch, and then of the lanes.
  std::optional<int64_t> micro_batch;
  std::optional<int> lanes;
  Precision precision = Precision::kFloat32;
};

// The fastest plan whose arena fits in `arena_bytes`, and of nearly equal ones the smallest. It
// weighs micro-batches, lanes and recomputation by the cost model. If none fits, returns the
// smallest there is; asking for its size then succeeds.
Plan Compile(const CompileRequest& request, int64_t arena_bytes);

// For a graph that is run once and as it is.
Plan CompileAsIs(const Graph& graph, const Backend& backend, int threads = 1,
                 Planner planner = Planner::kBest);

}  // namespace snugfit
