#include "runtime/training_case.h"

#include <cmath>

#include "backends/cpu/cpu_backend.h"
#include "base/random.h"
#include "graph/ops/conv.h"
#include "graph/ops/elementwise.h"
#include "graph/ops/reduce.h"
#include "graph/rewrite.h"
#include "passes/batching.h"
#include "runtime/executor.h"
#include "support/filled_arena.h"
#include "train/autodiff.h"
#include "train/optimizer.h"

namespace snugfit {
namespace {

// The inputs are the network's, then each sample's share of the loss, and then the rates.
class MadeUpIo final : public Io {
 public:
  MadeUpIo(const Plan& plan, int64_t samples)
      : share_input_(static_cast<int>(plan.inputs.size()) - 2),
        micro_batch_(plan.schedule.split.micro_batch),
        samples_(samples) {}

  void Feed(int input, const MicroBatch& samples, std::span<std::byte> target) override {
    if (input > share_input_) {
      std::fill_n(reinterpret_cast<UpdateRates*>(target.data()),
                  target.size() / sizeof(UpdateRates), UpdateRates{.step_size = 0.05F});
      return;
    }
    const std::span values(reinterpret_cast<float*>(target.data()), target.size() / sizeof(float));
    const int64_t first = samples.first * std::ssize(values) / micro_batch_;
    for (int64_t i = 0; i < std::ssize(values); ++i) {
      const float share = i < samples.count ? 1 / static_cast<float>(samples_) : 0;
      values[i] = input == share_input_ ? share : RandomSigned(samples_ * 100 + input, first + i);
    }
  }

  void Fetch(const MicroBatch& /*samples*/, std::span<const Port> /*outputs*/) override {}

 private:
  int share_input_;
  int64_t micro_batch_;
  int64_t samples_;
};

std::vector<float> FloatsOf(const ByteSource& bytes) {
  std::vector<float> values(bytes.size() / sizeof(float));
  bytes.Read(0, std::as_writable_bytes(std::span(values)));
  return values;
}

}  // namespace

TrainingCase::TrainingCase(const Recipe& recipe, uint32_t seed) {
  TestGraph g(seed);
  const Value output = recipe(g);
  const Value loss = ReduceAll(ReduceKind::kMean, output * output);
  g.graph.outputs = {loss.id(), (loss * g.graph.AddInput("share", loss.type())).id()};
  Prune(g.graph);
  graph_ = g.graph;
  for (TensorId id = 0; id < std::ssize(graph_.tensors); ++id) {
    if (graph_.tensors[id].kind == TensorKind::kTrainable) trainables_.push_back(id);
  }
}

Graph TrainingCase::Build(int64_t micro_batch) const {
  Graph graph = AddBatchAxis(graph_, micro_batch);
  const Value total = graph.value(graph.outputs.back());
  graph.outputs.pop_back();
  UpdateRule({.optimizer = Optimizer::kSgd, .momentum = 0.9})
      .AddUpdates(graph, trainables_,
                  Differentiate(total, Full(total, total.shape(), 1), trainables_));
  Prune(graph);
  return graph;
}

CompileRequest TrainingCase::Request(int64_t batch, int threads) const {
  return {[this](int64_t micro_batch) { return Build(micro_batch); }, &CpuBackend(), batch,
          threads};
}

std::vector<Plan> TrainingCase::Descend(const BatchSplit& split, Planner planner,
                                        bool recomputes) const {
  const Graph graph = Build(split.micro_batch);
  const Program program =
      CpuBackend().Lower(graph, {split.ThreadsIn(Phase::kBody), split.micro_batches()});
  Recomputation state(MakeSchedule(program, split));
  std::vector<Plan> plans;
  do {
    Plan& plan = plans.emplace_back(PackMemory(state.schedule(), planner));
    plan.tensors = graph.tensors;
    plan.inputs = graph.inputs;
    plan.places = program.places;
  } while (recomputes && state.Advance());
  return plans;
}

std::vector<Plan> TrainingCase::Ladder(const BatchSplit& split, Planner planner) const {
  return Descend(split, planner, /*recomputes=*/true);
}

Plan TrainingCase::PlanFor(const BatchSplit& split, Planner planner) const {
  return std::move(Descend(split, planner, /*recomputes=*/false)[0]);
}

std::vector<double> TrainingCase::Train(const Plan& plan) const {
  const BatchSplit& split = plan.schedule.split;
  FilledArena arena(plan.arena_bytes());
  ThreadPool pool(split.threads);
  Executor executor(plan, pool, arena.bytes());
  for (const int64_t samples : {split.batch, CeilDiv(split.batch, 3)}) {
    arena.FillFrom(plan.persistent_bytes);
    MadeUpIo io(plan, samples);
    executor.Run(io, samples);
  }
  std::vector<double> moves;
  for (const TensorId id : trainables_) {
    const std::vector<float> before = FloatsOf(*graph_.tensors[id].parameter->bytes);
    const std::vector<float> after = FloatsOf(*executor.StoredWeights(id));
    std::ranges::transform(after, before, std::back_inserter(moves), std::minus{});
  }
  return moves;
}

Value SameConv(TestGraph& g, Value x, int64_t channels, int64_t size) {
  const double limit = std::sqrt(3.0 / static_cast<double>(size * size * x.dim(-1)));
  const WindowAxis axis{.size = size, .pad_before = size / 2, .pad_after = size / 2};
  const Value weights = g.Weights({channels, size, size, x.dim(-1)}, {-limit, limit});
  return Conv(x, weights, g.Weights({channels}, {-0.2, 0.2}), {axis, axis});
}

}  // namespace snugfit
