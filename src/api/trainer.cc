#include "snugfit/trainer.h"

#include <utility>

#include "api/checkpoint_contents.h"
#include "api/input_scales.h"
#include "api/tuned_weights.h"
#include "api/workspace.h"
#include "base/stale_files.h"
#include "formats/model_file.h"
#include "graph/ops/elementwise.h"
#include "graph/rewrite.h"
#include "passes/batching.h"
#include "train/autodiff.h"
#include "train/optimizer.h"

namespace snugfit {
namespace {

constexpr int64_t kDefaultEpochs = 3;
constexpr int64_t kLeastDefaultSteps = 300;
constexpr int64_t kMeasuredSamples = 32;

int64_t CountSteps(const TrainOptions& options, int64_t steps_per_epoch) {
  if (options.steps.value_or(0) < 0 || options.epochs.value_or(0) < 0) {
    Reject("the number of steps or epochs cannot be negative");
  }
  const int64_t epochs = options.epochs.value_or(
      std::max(kDefaultEpochs, CeilDiv(kLeastDefaultSteps, steps_per_epoch)));
  return options.steps ? *options.steps : CheckedMul(epochs, steps_per_epoch);
}

void EndEpoch(RunPosition& run, int64_t steps) {
  const double mean = std::exchange(run.epoch_loss, 0) / static_cast<double>(steps);
  std::vector<double>& losses = run.result.epoch_losses;
  if (std::ssize(losses) < FitResult::kMostEpochLosses) losses.push_back(mean);
}

// Ends a last, partial epoch, which stays open in the trainer since a longer run may resume it.
FitResult ResultOf(const RunPosition& run, int64_t steps_per_epoch) {
  RunPosition ended;
  ended.result.epoch_losses.reserve(run.result.epoch_losses.size() + 1);
  ended = run;
  const int64_t rest = run.result.steps % steps_per_epoch;
  if (rest > 0 && run.result.steps == run.planned_steps) EndEpoch(ended, rest);
  return std::move(ended.result);
}

}  // namespace

class Trainer::Impl {
 public:
  Impl(Model model, const TrainOptions& options, const Dataset* data)
      : options_(options),
        rule_(options),
        objective_(std::move(model), options, data),
        weights_(objective_.graph, options),
        pool_(ThreadsOf(options.runtime)),
        workspace_(
            {[this](int64_t micro_batch) { return BuildStep(micro_batch); }, options.batch,
             BookkeepingBytes(objective_.graph, /*trains=*/true) + objective_.model.held_bytes()},
            options.runtime, pool_),
        io_(objective_, split()),
        rates_(weights_.ids().size()) {
    io_.SetRates(std::as_bytes(std::span(rates_)));
  }

  Workspace& workspace() { return workspace_; }
  const Objective& objective() const { return objective_; }

  FitResult Fit(const Dataset& data, const std::function<bool(const Progress&)>& on_step) {
    const DatasetSamples samples(objective_, data);
    const int64_t steps_per_epoch = CeilDiv(samples.count(), options_.batch);
    BeginRun(samples.count(), CountSteps(options_, steps_per_epoch));
    RunPosition& run = state_.run;
    FitResult& result = run.result;
    Progress progress{.step = result.steps, .steps = run.planned_steps, .samples = result.samples};
    progress.epochs = CeilDiv(progress.steps, steps_per_epoch);
    result.epoch_losses.reserve(std::min(progress.epochs, FitResult::kMostEpochLosses));
    while (progress.step < progress.steps) {
      const int64_t index = progress.step % steps_per_epoch;
      const int64_t count = std::min(options_.batch, samples.count() - index * options_.batch);
      progress.epoch = progress.step / steps_per_epoch + 1;
      const SampleOrder order = options_.shuffle
                                    ? SampleOrder(samples.count(), options_.seed, progress.epoch)
                                    : SampleOrder();
      progress.loss = Update(samples, order, index * options_.batch, count,
                             rule_.ScheduleFactor(progress.step, progress.steps));
      result.steps = ++progress.step;
      result.samples = progress.samples += count;
      result.first_loss = result.first_loss.value_or(progress.loss);
      result.last_loss = progress.loss;
      run.epoch_loss += progress.loss;
      if (index + 1 == steps_per_epoch) EndEpoch(run, steps_per_epoch);
      progress.ends_epoch = index + 1 == steps_per_epoch || progress.step == progress.steps;
      if (on_step && !on_step(progress)) break;
    }
    return ResultOf(run, steps_per_epoch);
  }

  void SaveCheckpoint(const std::string& path) {
    TrainedTensors trained(workspace_.plan(), executor(), weights_.ids());
    WriteCheckpoint(path, Settings(), state_, trained.tensors());
  }

  FitResult LoadCheckpoint(const std::string& path) {
    TrainedTensors trained(workspace_.plan(), executor(), weights_.ids());
    TrainingState state = ReadCheckpoint(path, Settings(), trained.tensors());
    if (!state.step_scales.empty() && state.step_scales.size() != weights_.ids().size()) {
      Reject("cannot resume from {}: it has {} step scales for {} weights", path,
             state.step_scales.size(), weights_.ids().size());
    }
    trained.Load();
    state_ = std::move(state);
    resumes_ = state_.run.dataset_samples > 0;
    return state_.run.result;
  }

  double Step(std::span<const ArrayView> batch) {
    const ViewSamples samples(objective_, batch);
    if (samples.count() > options_.batch) {
      Reject("{} samples were given, but the batch size is {}", samples.count(), options_.batch);
    }
    return Update(samples, {}, 0, samples.count(),
                  rule_.ScheduleFactor(state_.updates, options_.steps.value_or(0)));
  }

  Metrics Evaluate(const Dataset& data) {
    const DatasetSamples samples(objective_, data);
    return io_.Evaluate(executor(), samples);
  }

  const TunedWeights& weights() const { return weights_; }
  std::vector<WeightEdit> Edits() { return weights_.Edits(executor()); }

 private:
  const BatchSplit& split() const { return workspace_.plan().schedule.split; }

  // The fingerprint is taken along with the weights: by the time of a checkpoint, the model's file
  // may have changed.
  Executor& executor() {
    Executor& executor = workspace_.executor();
    if (!fingerprint_) fingerprint_ = Fingerprint(objective_.graph);
    return executor;
  }

  RunSettings Settings() const { return SettingsOf(options_, objective_, fingerprint_.value()); }

  void BeginRun(int64_t dataset_samples, int64_t steps) {
    RunPosition& run = state_.run;
    if (!resumes_) run = {dataset_samples, steps};
    if (run.dataset_samples != dataset_samples) {
      Reject("the checkpoint is of a run on {} samples, and the data has {}", run.dataset_samples,
             dataset_samples);
    }
    if (steps < run.result.steps) {
      Reject("the checkpoint is at step {}, and this run has {} steps", run.result.steps, steps);
    }
    const bool rate_decays = rule_.ScheduleFactor(1, 1) != 1;
    if (rate_decays && steps != run.planned_steps) {
      Reject("the checkpoint's schedule spans {} steps, and this run has {}", run.planned_steps,
             steps);
    }
    run.planned_steps = steps;
    resumes_ = false;
  }

  Graph BuildStep(int64_t micro_batch) const {
    Graph graph = AddBatchAxis(objective_.graph, micro_batch);
    const Value total = graph.value(graph.outputs.back());
    graph.outputs.pop_back();
    rule_.AddUpdates(graph, weights_.ids(),
                     Differentiate(total, Full(total, total.shape(), 1), weights_.ids()));
    Prune(graph);
    return graph;
  }

  void MeasureScales(const Samples& samples, const SampleOrder& order, int64_t first_batch) {
    const auto measure = [&](int64_t count) {
      state_.step_scales =
          MeasureStepScales(BuildStep(split().micro_batch), weights_.ids(), objective_, split(),
                            executor(), samples, order, count);
    };
    try {
      measure(std::min(kMeasuredSamples, samples.count()));
    } catch (const Error&) {
      measure(first_batch);  // a bad sample of a later batch is for its own step to report
    }
  }

  double Update(const Samples& samples, const SampleOrder& order, int64_t first, int64_t count,
                double schedule_factor) {
    try {
      if (state_.step_scales.empty() && rule_.scales_by_input())
        MeasureScales(samples, order, count);
      std::ranges::fill(rates_, rule_.RatesAt(state_.updates, schedule_factor));
      for (size_t row = 0; row < state_.step_scales.size(); ++row)
        rates_[row].step_size *= state_.step_scales[row];
      io_.Begin(samples, order, first, count);
      executor().Run(io_, count);
    } catch (const Error& error) {
      Fail(error.code(), "training stopped at step {}: {}", state_.updates + 1, error.what());
    }
    ++state_.updates;
    return io_.MeanLoss();
  }

  TrainOptions options_;
  UpdateRule rule_;
  Objective objective_;
  TunedWeights weights_;
  ThreadPool pool_;
  Workspace workspace_;
  SampleIo io_;
  std::vector<UpdateRates> rates_;
  TrainingState state_;
  bool resumes_ = false;  // whether the next Fit() continues state_.run
  std::optional<uint32_t> fingerprint_;
};

Trainer::Trainer(Model model, const TrainOptions& options, const Dataset* data)
    : impl_(std::make_unique<Impl>(std::move(model), options, data)) {}
Trainer::~Trainer() = default;
Trainer::Trainer(Trainer&&) noexcept = default;
Trainer& Trainer::operator=(Trainer&&) noexcept = default;

int64_t Trainer::arena_bytes() const { return impl_->workspace().plan().arena_bytes(); }
MemoryReport Trainer::DescribeMemory() const { return impl_->workspace().DescribeMemory(); }
void Trainer::Allocate(std::span<std::byte> arena) { impl_->workspace().Allocate(arena); }
void Trainer::ReleaseTransientMemory() { impl_->workspace().ReleaseTransient(); }

FitResult Trainer::Fit(const Dataset& data, const std::function<bool(const Progress&)>& on_step) {
  return impl_->Fit(data, on_step);
}

Metrics Trainer::Evaluate(const Dataset& data) { return impl_->Evaluate(data); }
double Trainer::Step(std::span<const ArrayView> batch) { return impl_->Step(batch); }
const std::vector<BatchSlot>& Trainer::slots() const { return impl_->objective().slots; }
std::vector<std::string> Trainer::TrainableNames() const { return impl_->weights().Names(); }

Array Trainer::ReadWeights(const std::string& name) {
  for (const WeightEdit& edit : impl_->Edits()) {
    if (edit.parameter->name != name) continue;
    Array weights = Array::Zeros(edit.parameter->stored);
    edit.bytes->Read(0, weights.bytes());
    return weights;
  }
  Reject("no weight that is being trained is named '{}'", name);
}

void Trainer::Save(const std::string& path) {
  RemoveStaleFilesBeside(path);
  impl_->objective().model.file().Save(impl_->Edits(), path);
}

void Trainer::SaveCheckpoint(const std::string& path) {
  RemoveStaleFilesBeside(path);
  impl_->SaveCheckpoint(path);
}

FitResult Trainer::LoadCheckpoint(const std::string& path) { return impl_->LoadCheckpoint(path); }

}  // namespace snugfit
