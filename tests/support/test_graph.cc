#include "support/test_graph.h"

#include <gtest/gtest.h>

#include <cmath>
#include <memory>

#include "backends/cpu/kernels/target.h"
#include "base/text.h"
#include "graph/ops/movement.h"
#include "graph/rewrite.h"
#include "runtime/array_io.h"
#include "runtime/compiler.h"

namespace snugfit {

Value TestGraph::Input(const Array& array) {
  inputs.push_back(array);
  return graph.AddInput("input", array.type());
}

Value TestGraph::Weights(const Shape& shape, const Spread& spread) {
  const Value weights = Constant(shape, spread);
  graph.tensors[weights.id()].kind = TensorKind::kTrainable;
  return weights;
}

// The standard distributions differ between libraries, and the generator's own numbers do not.
Array TestGraph::Draw(const Shape& shape, const Spread& spread) {
  std::vector<double> values(ElementCount(shape));
  const bool whole = !IsFloat(spread.dtype);
  for (double& value : values) {
    value = spread.low +
            (spread.high - spread.low + (whole ? 1 : 0)) * 0x1p-32 * static_cast<double>(random_());
    if (whole) value = std::floor(value);
  }
  return Array(shape, values).Cast(spread.dtype);
}

int64_t TestGraph::Between(int64_t least, int64_t most) {
  return least + static_cast<int64_t>(random_() % (most - least + 1));
}

Array TestGraph::Run(Value output) const {
  Graph finished = graph;
  finished.outputs = {output.id()};
  Prune(finished);
  return RunGraph(finished, inputs)[0];
}

std::vector<Array> RunGraph(const Graph& graph, const std::vector<Array>& inputs, int threads,
                            const Backend& backend) {
  const Plan plan = CompileAsIs(graph, backend, threads, Planner::kFirstFit);
  std::vector<std::byte> memory(plan.arena_bytes() + kAlignment, std::byte{0xFF});
  void* start = memory.data();
  size_t space = memory.size();
  std::align(kAlignment, plan.arena_bytes(), start, space);

  ThreadPool pool(threads);
  Executor executor(plan, pool, {static_cast<std::byte*>(start), space});
  std::vector<ArrayView> views(inputs.size());
  std::ranges::transform(inputs, views.begin(), &Array::view);
  std::vector<Array> outputs;
  outputs.reserve(graph.outputs.size());
  for (const TensorId output : graph.outputs)
    outputs.push_back(Array::Zeros(graph.tensors[output].type));
  RunOnArrays(executor, views, outputs);
  return outputs;
}

std::string Operators(const Graph& graph) {
  std::vector<std::string> names;
  for (const Node& node : graph.nodes) {
    if (node.op.As<op::Reshape>() == nullptr) names.push_back(node.op.Name());
  }
  return Join(names, ", ");
}

void ForEachVectorUnit(const std::function<void()>& action) {
  const std::string usual = cpu::ActiveVectorUnit().name;
  for (const std::string& name : cpu::VectorUnitNames()) {
    SCOPED_TRACE(name);
    cpu::UseVectorUnit(name);
    EXPECT_NO_THROW(action());
  }
  cpu::UseVectorUnit(usual);
}

}  // namespace snugfit
