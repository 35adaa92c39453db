#include "snugfit/trainer.h"

#include <utility>

#include "api/epoch_loop.h"
#include "api/import.h"
#include "api/onert_checkpoint.h"
#include "api/rate_probe.h"
#include "api/requantizer.h"
#include "base/stale_files.h"
#include "snugfit/data_files.h"

namespace snugfit {

class Trainer::Impl {
 public:
  Impl(Model model, const TrainOptions& options, const Dataset* data)
      : step(std::move(model), options, data) {}

  FitResult Fit(const Dataset& data, const Dataset* validation, const OnStep& on_step) {
    struct Listening {
      Impl& impl;
      ~Listening() {
        impl.step.SetCancellation(nullptr);
        impl.cancelled = false;
      }
    } const listening{*this};
    step.SetCancellation(&cancelled);
    return RunEpochs(step, best_, requantizer, data, validation, std::exchange(resumes_, false),
                     on_step);
  }

  double Step(std::span<const ArrayView> batch, int stages, Buffers predictions = {}) {
    const ViewSamples samples(step.objective(), batch);
    if (samples.count() > step.options().batch) {
      Reject("{} samples were given, but the batch size is {}", samples.count(),
             step.options().batch);
    }
    const double loss =
        step.Run(StreamOf(samples, predictions), 0, samples.count(), NextRate(), stages).loss;
    requantizer.Notice(samples);
    return loss;
  }

  SampleStream StreamOf(const Samples& samples, Buffers predictions) const {
    const Objective& objective = step.objective();
    if (!predictions.empty() && predictions.size() != objective.terms.size()) {
      Reject("{} buffers were given for {} targets", predictions.size(), objective.terms.size());
    }
    for (size_t term = 0; term < predictions.size(); ++term) {
      if (predictions[term].empty()) continue;
      if (!step.options().keep_predictions)
        Reject("predictions are kept only with keep_predictions");
      const int64_t bytes = samples.count() * objective.PredictionBytes(term);
      if (std::ssize(predictions[term]) < bytes) {
        Reject("output '{}' takes {} bytes, but its buffer has {}",
               objective.slots[objective.first_target() + term].name, bytes,
               predictions[term].size());
      }
    }
    SampleStream stream(samples);
    stream.predictions = predictions;
    return stream;
  }

  // For a step outside of Fit().
  double NextRate() {
    std::optional<double>& peak = step.state.learning_rate;
    if (!peak) peak = UsualRate(step);
    return *peak * step.rule().ScheduleFactor(step.state.updates, step.options().steps.value_or(0));
  }

  void RequireGradients() const {
    if (!step.options().keep_gradients) Reject("gradients are kept only with keep_gradients");
  }

  void SaveCheckpoint(const std::string& path) {
    std::vector<CheckpointTensor> tensors = step.Trained().All();
    if (step.options().keep_best && step.state.run.has_earlier_best()) {
      std::ranges::move(best_.Tensors(), std::back_inserter(tensors));
    }
    WriteCheckpoint(path, step.Settings(), step.state, tensors);
  }

  FitResult LoadCheckpoint(const std::string& path) {
    TrainedTensors trained = step.Trained();
    std::vector<CheckpointTensor> tensors = trained.All();
    const auto own = std::ssize(tensors);
    TrainingState state = ReadInto(tensors, path, step.Settings());
    if (std::ssize(tensors) > own) best_.Keep(std::span(tensors).subspan(own));
    trained.LoadAll(std::span(tensors).first(own));
    step.state = std::move(state);
    resumes_ = step.state.run.result.choices.training_samples > 0;
    return step.state.run.result;
  }

  void ImportCheckpoint(const std::string& path) {
    TrainedTensors trained = step.Trained();
    std::vector<CheckpointTensor> tensors = trained.All();
    const size_t own = tensors.size();
    TrainingState state;
    if (IsOnertCheckpoint(path)) {
      state.updates = ReadOnertCheckpoint(path, step.objective().graph, tensors);
    } else {
      RunSettings settings = step.Settings();
      std::erase_if(settings, [](const auto& setting) {
        return setting.first != "model" && setting.first != "optimizer";
      });
      const TrainingState found = ReadInto(tensors, path, settings);
      state = {.updates = found.updates, .step_scales = found.step_scales};
    }
    trained.LoadAll(std::span(tensors).first(own));
    state.weights_were_written = true;
    state.learning_rate = step.state.learning_rate;
    step.state = std::move(state);
    resumes_ = false;
  }

  TrainingStep step;
  Requantizer requantizer{step};
  std::atomic<bool> cancelled = false;

 private:
  // Appends to `tensors` those of the best weights so far, if the file has them.
  TrainingState ReadInto(std::vector<CheckpointTensor>& tensors, const std::string& path,
                         const RunSettings& settings) {
    TrainingState state = ReadCheckpoint(path, settings, [&](const TrainingState& found) {
      if (step.options().keep_best && found.run.has_earlier_best()) {
        std::ranges::move(best_.Tensors(), std::back_inserter(tensors));
      }
      return std::span(tensors);
    });
    if (!state.step_scales.empty() && state.step_scales.size() != step.weights().ids().size()) {
      Reject("cannot resume from {}: it has {} step scales for {} weights", path,
             state.step_scales.size(), step.weights().ids().size());
    }
    return state;
  }

  BestWeights best_{step};
  bool resumes_ = false;  // whether the next Fit() continues the run of a checkpoint
};

Trainer::Trainer(Model model, const TrainOptions& options, const Dataset* data)
    : impl_(std::make_unique<Impl>(
          data != nullptr ? DescribedBy(*data, std::move(model)) : std::move(model), options,
          data)) {}
Trainer::~Trainer() = default;
Trainer::Trainer(Trainer&&) noexcept = default;
Trainer& Trainer::operator=(Trainer&&) noexcept = default;

int64_t Trainer::arena_bytes() const { return impl_->step.workspace().plan().arena_bytes(); }
MemoryReport Trainer::DescribeMemory() const { return impl_->step.workspace().DescribeMemory(); }
void Trainer::Allocate(std::span<std::byte> arena) { impl_->step.workspace().Allocate(arena); }
void Trainer::ReleaseTransientMemory() { impl_->step.workspace().ReleaseTransient(); }

FitResult Trainer::Fit(const Dataset& data, const OnStep& on_step) {
  return impl_->Fit(data, nullptr, on_step);
}

FitResult Trainer::Fit(const Dataset& data, const Dataset& validation, const OnStep& on_step) {
  return impl_->Fit(data, &validation, on_step);
}

void Trainer::Cancel() { impl_->cancelled = true; }

Metrics Trainer::Evaluate(const Dataset& data) {
  const DatasetSamples samples(impl_->step.objective(), data);
  return impl_->step.Evaluate(SampleStream(samples), 0, samples.count());
}

double Trainer::Step(std::span<const ArrayView> batch, Buffers predictions) {
  return impl_->Step(batch, kAllStages, predictions);
}

Metrics Trainer::Evaluate(std::span<const ArrayView> batch, Buffers predictions) {
  const ViewSamples samples(impl_->step.objective(), batch);
  return impl_->step.Evaluate(impl_->StreamOf(samples, predictions), 0, samples.count());
}

double Trainer::LatestLoss(int slot) const {
  const int first = impl_->step.objective().first_target();
  if (slot < first || slot >= std::ssize(slots())) Reject("slot {} holds no target", slot);
  return impl_->step.LatestLoss(slot - first);
}

const std::vector<BatchSlot>& Trainer::slots() const { return impl_->step.objective().slots; }

void Trainer::SetLearningRate(double rate) {
  RequireLearningRate(rate);
  impl_->step.state.learning_rate = rate;
}

std::vector<std::string> Trainer::TrainableNames() const { return impl_->step.weights().Names(); }

Shape Trainer::WeightShape(const std::string& name) const {
  const TrainingStep& step = impl_->step;
  return step.objective().graph.tensors[step.weights().Find(name)].parameter->stored.shape;
}

Array Trainer::ReadWeights(const std::string& name) {
  return impl_->step.Trained().Read(impl_->step.weights().Find(name), TrainedPart::kWeights);
}

void Trainer::ReadWeights(const std::string& name, std::span<std::byte> target) {
  RequireWhole({{DType::kFloat32, WeightShape(name)}, target}, name);
  impl_->step.Trained().Read(impl_->step.weights().Find(name), TrainedPart::kWeights, target);
}

void Trainer::WriteWeights(const std::string& name, const ArrayView& values) {
  RequireWhole(values, name);
  impl_->step.Trained().Write(impl_->step.weights().Find(name), TrainedPart::kWeights, values);
  impl_->step.state.weights_were_written = true;
}

double Trainer::ComputeGradients(std::span<const ArrayView> batch) {
  impl_->RequireGradients();
  return impl_->Step(batch, kFrontStage | kMainStage);
}

Array Trainer::ReadGradients(const std::string& name) {
  impl_->RequireGradients();
  return impl_->step.Trained().Read(impl_->step.weights().Find(name), TrainedPart::kGradient);
}

void Trainer::WriteGradients(const std::string& name, const ArrayView& values) {
  impl_->RequireGradients();
  RequireWhole(values, name);
  impl_->step.Trained().Write(impl_->step.weights().Find(name), TrainedPart::kGradient, values);
}

void Trainer::ApplyGradients() {
  impl_->RequireGradients();
  impl_->step.ApplyGradients(impl_->NextRate());
}

void Trainer::Save(const std::string& path, const SaveOptions& options) {
  RemoveStaleFilesBeside(path);
  TrainingStep& step = impl_->step;
  const ModelFile& file = step.objective().model.file();
  const std::unique_ptr<ModelFile> converted = options.empty() ? nullptr : file.Converted(options);
  const ModelFile& base = converted ? *converted : file;
  step.weights().is_quantized() ? impl_->requantizer.Save(base, path)
                                : base.Save(step.Edits(), path);
}

void Trainer::Calibrate(const Dataset& data) {
  const DatasetSamples samples(impl_->step.objective(), data);
  impl_->requantizer.CalibrateOn(SampleStream(samples));
}

void Trainer::SaveCheckpoint(const std::string& path) {
  RemoveStaleFilesBeside(path);
  impl_->SaveCheckpoint(path);
}

FitResult Trainer::LoadCheckpoint(const std::string& path) { return impl_->LoadCheckpoint(path); }
void Trainer::ImportCheckpoint(const std::string& path) { impl_->ImportCheckpoint(path); }

}  // namespace snugfit
