#include "api/training_step.h"

#include "api/input_scales.h"
#include "api/requantizer.h"
#include "graph/ops/elementwise.h"
#include "graph/rewrite.h"
#include "passes/batching.h"
#include "train/autodiff.h"
#include "train/frozen_front.h"

namespace snugfit {
namespace {

constexpr int64_t kMeasuredSamples = 32;

}  // namespace

TrainingStep::TrainingStep(Model model, const TrainOptions& options, const Dataset* data)
    : state{.learning_rate = options.learning_rate},
      options_(options),
      rule_(options),
      objective_(std::move(model), options, data),
      weights_(objective_, options),
      remembered_bytes_(options.cache_front ? RememberFrozenFront(objective_.graph)
                                            : std::vector<int64_t>()),
      pool_(ThreadsOf(options.runtime)),
      workspace_(MakeWorkload(data), options.runtime, pool_),
      spare_bytes_(workspace_.spare_bytes()),
      io_(objective_, workspace_.plan().schedule.split),
      rates_(weights_.ids().size()) {
  io_.SetRates(std::as_bytes(std::span(rates_)));
}

Workload TrainingStep::MakeWorkload(const Dataset* data) const {
  Workload workload{[this](int64_t micro_batch) { return Build(micro_batch); }, options_.batch,
                    BookkeepingBytes(objective_.graph, /*trains=*/true) +
                        objective_.model.held_bytes() + weights_.edit_bytes() +
                        (data != nullptr ? data->working_bytes() : 0)};
  Requantizer::MakeRoom(objective_, weights_, workload);
  return workload;
}

Graph TrainingStep::Build(int64_t micro_batch) const {
  Graph graph = AddBatchAxis(objective_.graph, micro_batch);
  const Value total = graph.value(graph.outputs.back());
  graph.outputs.pop_back();
  if (!weights_.ids().empty()) {
    rule_.AddUpdates(graph, weights_.ids(),
                     Differentiate(total, Full(total, total.shape(), 1), weights_.ids()));
  }
  Prune(graph);
  return graph;
}

// The fingerprint is taken along with the weights: by the time of a checkpoint, the model's file
// may have changed.
Executor& TrainingStep::executor() {
  Executor& executor = workspace_.executor();
  if (!fingerprint_) fingerprint_ = Fingerprint(objective_.graph);
  if (parked_) {
    TrainedTensors trained(workspace_.plan(), executor, weights_.ids());
    parked_->Restore(trained);
    parked_.reset();
  }
  return executor;
}

std::shared_ptr<const ParkedTensors> TrainingStep::Park() {
  if (!parked_) {
    parked_ = is_pristine() && !options_.keep_gradients
                  ? std::make_shared<ParkedTensors>()
                  : std::make_shared<ParkedTensors>(Trained(), spare_bytes_);
  }
  workspace_.Deallocate();
  return parked_;
}

std::vector<WeightEdit> TrainingStep::Edits() {
  return weights_.Edits([&](TensorId id) {
    return parked_ ? parked_->StoredWeights(id, weights_.ParameterOf(id))
                   : executor().StoredWeights(id);
  });
}

RunSettings TrainingStep::Settings() {
  executor();
  return SettingsOf(options_, objective_, *fingerprint_);
}

void TrainingStep::MeasureStepScales(const SampleStream& stream, int64_t first_batch) {
  if (!rule_.scales_by_input() || !state.step_scales.empty()) return;
  const BatchSplit& split = executor().split();
  const auto measure = [&](int64_t count) {
    state.step_scales = snugfit::MeasureStepScales(Build(split.micro_batch), weights_.ids(),
                                                   objective_, split, executor(), stream, count);
  };
  try {
    measure(std::min(kMeasuredSamples, stream.order.size()));
  } catch (const Error&) {
    measure(first_batch);  // a bad sample of a later batch is for its own step to report
  }
}

void TrainingStep::SetRates(double rate) {
  std::ranges::fill(rates_, rule_.RatesAt(state.updates, rate));
  for (size_t row = 0; row < state.step_scales.size(); ++row) {
    rates_[row].step_size *= state.step_scales[row];
  }
}

Metrics TrainingStep::Run(const SampleStream& stream, int64_t first, int64_t count, double rate,
                          int stages) {
  try {
    MeasureStepScales(stream, count);
    SetRates(rate);
    io_.Begin(stream, first, count);
    executor().Run(io_, count, stages);
  } catch (const Error& error) {
    Fail(error.code(), "training stopped at step {}: {}", state.updates + 1, error.what());
  }
  if ((stages & kUpdateStage) != 0) ++state.updates;
  return io_.metrics();
}

void TrainingStep::ApplyGradients(double rate) {
  SetRates(rate);
  io_.End();
  executor().Run(io_, 1, kUpdateStage);
  ++state.updates;
}

Metrics TrainingStep::Evaluate(const SampleStream& stream, int64_t first, int64_t count) {
  return io_.Evaluate(executor(), stream, first, count);
}

void TrainingStep::Restart() {
  const Plan& plan = workspace_.plan();
  for (TensorId id = 0; id < std::ssize(plan.tensors); ++id) {
    const TensorKind kind = plan.tensors[id].kind;
    if ((kind == TensorKind::kTrainable || kind == TensorKind::kState) && plan.places[id]) {
      executor().LoadAs(id, plan.tensors[id]);
    }
  }
  state.updates = 0;
}

std::unique_ptr<FrontCache> TrainingStep::MakeFrontCache(int64_t samples) {
  return FrontCache::Make(remembered_bytes_, samples, spare_bytes_);
}

std::unique_ptr<Stash> TrainingStep::MakeStash(int64_t bytes) {
  return std::make_unique<Stash>(bytes, spare_bytes_);
}

}  // namespace snugfit
