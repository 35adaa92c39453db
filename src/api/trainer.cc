#include "snugfit/trainer.h"

#include <utility>

#include "api/input_scales.h"
#include "api/workspace.h"
#include "formats/model_file.h"
#include "graph/ops/elementwise.h"
#include "graph/rewrite.h"
#include "passes/batching.h"
#include "train/autodiff.h"
#include "train/optimizer.h"
#include "train/selection.h"
#include "train/weights.h"

namespace snugfit {
namespace {

constexpr int64_t kDefaultEpochs = 3;
constexpr int64_t kLeastDefaultSteps = 300;
constexpr int64_t kMeasuredSamples = 32;

std::vector<TensorId> MakeTrainable(Graph& graph, const std::string& choice) {
  IdentifyWeights(graph);
  std::vector<TensorId> trainables = SelectTrainables(graph, choice);
  if (trainables.empty()) Reject("the model has no weights to train");
  for (const TensorId id : trainables) {
    graph.tensors[id].kind = TensorKind::kTrainable;
    if (graph.tensors[id].type.dtype != DType::kFloat32) {
      Reject("'{}' is used as {}; weights train only where they are used as float32",
             graph.tensors[id].name, NameOf(graph.tensors[id].type.dtype));
    }
  }
  return trainables;
}

int64_t CountSteps(const TrainOptions& options, int64_t steps_per_epoch) {
  if (options.steps.value_or(0) < 0 || options.epochs.value_or(0) < 0) {
    Reject("the number of steps or epochs cannot be negative");
  }
  const int64_t epochs = options.epochs.value_or(
      std::max(kDefaultEpochs, CeilDiv(kLeastDefaultSteps, steps_per_epoch)));
  return options.steps ? *options.steps : CheckedMul(epochs, steps_per_epoch);
}

}  // namespace

class Trainer::Impl {
 public:
  Impl(Model model, const TrainOptions& options, const Dataset* data)
      : options_(options),
        rule_(options),
        objective_(std::move(model), options, data),
        trainables_(MakeTrainable(objective_.graph, options.trainable)),
        pool_(ThreadsOf(options.runtime)),
        workspace_(
            {[this](int64_t micro_batch) { return BuildStep(micro_batch); }, options.batch,
             BookkeepingBytes(objective_.graph, /*trains=*/true) + objective_.model.held_bytes()},
            options.runtime, pool_),
        io_(objective_, split()),
        rates_(trainables_.size()) {
    io_.SetRates(std::as_bytes(std::span(rates_)));
  }

  Workspace& workspace() { return workspace_; }
  const Objective& objective() const { return objective_; }

  FitResult Fit(const Dataset& data, const std::function<bool(const Progress&)>& on_step) {
    const DatasetSamples samples(objective_, data);
    const int64_t steps_per_epoch = CeilDiv(samples.count(), options_.batch);
    Progress progress{.steps = CountSteps(options_, steps_per_epoch)};
    progress.epochs = CeilDiv(progress.steps, steps_per_epoch);
    FitResult result;
    result.epoch_losses.reserve(std::min(progress.epochs, FitResult::kMostEpochLosses));
    double epoch_loss = 0;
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
      epoch_loss += progress.loss;
      progress.ends_epoch = index + 1 == steps_per_epoch || progress.step == progress.steps;
      if (progress.ends_epoch && progress.epoch <= FitResult::kMostEpochLosses) {
        result.epoch_losses.push_back(std::exchange(epoch_loss, 0) /
                                      static_cast<double>(index + 1));
      }
      if (on_step && !on_step(progress)) break;
    }
    return result;
  }

  double Step(std::span<const ArrayView> batch) {
    const ViewSamples samples(objective_, batch);
    if (samples.count() > options_.batch) {
      Reject("{} samples were given, but the batch size is {}", samples.count(), options_.batch);
    }
    return Update(samples, {}, 0, samples.count(),
                  rule_.ScheduleFactor(updates_, options_.steps.value_or(0)));
  }

  Metrics Evaluate(const Dataset& data) {
    const DatasetSamples samples(objective_, data);
    return io_.Evaluate(workspace_.executor(), samples);
  }

  std::vector<WeightEdit> Edits() {
    std::vector<WeightEdit> edits;
    edits.reserve(trainables_.size());
    for (const TensorId id : trainables_) {
      edits.push_back({&ParameterOf(id), workspace_.executor().StoredWeights(id)});
    }
    return edits;
  }

  std::vector<std::string> TrainableNames() const {
    std::vector<std::string> names;
    names.reserve(trainables_.size());
    for (const TensorId id : trainables_) names.push_back(ParameterOf(id).name);
    return names;
  }

 private:
  const BatchSplit& split() const { return workspace_.plan().schedule.split; }
  const Parameter& ParameterOf(TensorId id) const {
    return *objective_.graph.tensors[id].parameter;
  }

  Graph BuildStep(int64_t micro_batch) const {
    Graph graph = AddBatchAxis(objective_.graph, micro_batch);
    const Value total = graph.value(graph.outputs.back());
    graph.outputs.pop_back();
    rule_.AddUpdates(graph, trainables_,
                     Differentiate(total, Full(total, total.shape(), 1), trainables_));
    Prune(graph);
    return graph;
  }

  void MeasureScales(const Samples& samples, const SampleOrder& order, int64_t first_batch) {
    const auto measure = [&](int64_t count) {
      step_scales_ = MeasureStepScales(BuildStep(split().micro_batch), trainables_, objective_,
                                       split(), workspace_.executor(), samples, order, count);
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
      Executor& executor = workspace_.executor();
      if (step_scales_.empty() && rule_.scales_by_input()) MeasureScales(samples, order, count);
      std::ranges::fill(rates_, rule_.RatesAt(updates_, schedule_factor));
      for (size_t row = 0; row < step_scales_.size(); ++row)
        rates_[row].step_size *= step_scales_[row];
      io_.Begin(samples, order, first, count);
      executor.Run(io_, count);
    } catch (const Error& error) {
      Fail(error.code(), "training stopped at step {}: {}", updates_ + 1, error.what());
    }
    ++updates_;
    return io_.MeanLoss();
  }

  TrainOptions options_;
  UpdateRule rule_;
  Objective objective_;
  std::vector<TensorId> trainables_;
  ThreadPool pool_;
  Workspace workspace_;
  SampleIo io_;
  std::vector<UpdateRates> rates_;
  std::vector<float> step_scales_;
  int64_t updates_ = 0;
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
std::vector<std::string> Trainer::TrainableNames() const { return impl_->TrainableNames(); }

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
  impl_->objective().model.file().Save(impl_->Edits(), path);
}

}  // namespace snugfit
