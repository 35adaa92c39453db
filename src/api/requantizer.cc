#include "api/requantizer.h"

#include "base/arithmetic.h"
#include "passes/batching.h"

namespace snugfit {
namespace {

// Measured, with about a quarter to spare: graphs, plans and a second copy of the file's tables.
constexpr int64_t kBytesPerQuantizedTensor = 16 * kKiB;
constexpr int64_t kBytesPerScale = 96;

bool HasRanges(const QuantizedTensors& tensors) {
  return std::ranges::any_of(tensors.all(), [](const auto& entry) {
    return !entry.second.bytes && entry.second.pin == Pin::kNone;
  });
}

// The same losses on a model as it is deployed, with nothing for a gradient.
Objective AsDeployed(Objective objective, Model model) {
  objective.model = std::move(model);
  objective.Rebuild({});
  objective.DropTotal();
  return objective;
}

}  // namespace

void Requantizer::MakeRoom(const Objective& objective, const TunedWeights& weights,
                           Workload& workload) {
  if (!weights.is_quantized()) return;
  workload.interludes.emplace_back([&](int64_t micro_batch) {
    return AddBatchAxis(AsDeployed(objective, objective.model).graph, micro_batch);
  });
  for (const auto& [origin, tensor] : weights.quantized().all()) {
    workload.outside_bytes +=
        kBytesPerQuantizedTensor + kBytesPerScale * std::ssize(tensor.quantization.scales);
  }
  if (!HasRanges(weights.quantized())) return;
  workload.interludes.emplace_back([&](int64_t micro_batch) {
    return Calibration(objective, weights, weights.Unchanged()).Build(micro_batch);
  });
  workload.outside_bytes += CalibrationSamples::WorkingBytes(objective);
}

CalibrationSamples* Requantizer::samples() {
  if (!samples_ && HasRanges(step_.weights().quantized())) {
    samples_.emplace(step_.objective(), step_.spare_bytes());
  }
  return samples_ ? &*samples_ : nullptr;
}

void Requantizer::CalibrateOn(const SampleStream& stream) {
  if (samples() == nullptr) return;
  samples_->Clear();
  ranges_are_of_.reset();
  const int64_t count = std::min(samples_->capacity(), stream.order.size());
  for (int64_t i = 0; i < count; ++i) {
    samples_->Add(*stream.samples, stream.order[i * stream.order.size() / count]);
  }
}

void Requantizer::Notice(const Samples& batch) {
  if (samples() == nullptr) return;
  const int64_t room = samples_->capacity() - samples_->count();
  const int64_t count = std::clamp<int64_t>(room, 1, batch.count());
  for (int64_t i = 0; i < count; ++i) {
    samples_->Add(batch, (step_.state.updates + i) % batch.count());
  }
}

// A new head has yet to get its range.
bool Requantizer::ChangesNothing() const {
  return step_.is_pristine() && !step_.objective().model.has_new_head();
}

std::unique_ptr<Requantization> Requantizer::Requantize() {
  const TunedWeights& weights = step_.weights();
  if (ChangesNothing()) {
    return std::make_unique<Requantization>(weights.quantized(), std::span<WeightEdit>(), Ranges());
  }
  // Parking comes first, so that the edits do not read from the arena.
  const auto parked = samples() != nullptr ? step_.Park() : nullptr;
  const std::vector<WeightEdit> edits = step_.Edits();
  if (parked && ranges_are_of_.lock() != parked) {
    const Calibration calibration(step_.objective(), weights, edits);
    if (!calibration.empty()) {
      if (samples_->count() == 0) {
        Reject("a quantised model needs samples to measure its ranges on; call Calibrate() first");
      }
      step_.workspace().RunInterlude(
          [&](int64_t micro_batch) { return calibration.Build(micro_batch); },
          std::min(step_.options().batch, samples_->count()),
          [&](Executor& executor) { ranges_ = calibration.Measure(executor, *samples_); });
    }
    ranges_are_of_ = parked;
  }
  return std::make_unique<Requantization>(weights.quantized(), edits, ranges_);
}

Metrics Requantizer::Evaluate(Model model, const SampleStream& stream) {
  const Objective deployed = AsDeployed(step_.objective(), std::move(model));
  Metrics metrics;
  step_.workspace().RunInterlude(
      [&](int64_t micro_batch) { return AddBatchAxis(deployed.graph, micro_batch); },
      std::min(step_.options().batch, stream.order.size()),
      [&](Executor& executor) {
        SampleIo io(deployed, executor.split());
        io.SetCancellation(step_.cancellation());
        metrics = io.Evaluate(executor, {*stream.samples, stream.order}, 0, stream.order.size());
      });
  return metrics;
}

void Requantizer::Validate(const SampleStream& stream, FitResult& result) {
  const Model& model = step_.objective().model;
  try {
    model.file().RequireUnchanged();
  } catch (const Error&) {
    return;  // Save() will say so, while the weights can still go to a checkpoint
  }
  step_.Park();
  result.unrounded_before = result.before;
  result.unrounded_after = result.after;
  if (step_.state.updates == result.steps && !step_.state.weights_were_written) {
    result.before = Evaluate(model, stream);
  }
  result.after = Evaluate(model.WithFile(model.file().WithEdits(Requantize()->edits())), stream);
}

void Requantizer::Save(const ModelFile& file, const std::string& path) {
  // After parking, a file that has changed could keep the weights from reaching a checkpoint.
  file.RequireUnchanged();
  file.Save(Requantize()->edits(), path);
}

}  // namespace snugfit
