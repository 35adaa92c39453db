#include "api/calibration.h"

#include <cmath>
#include <mutex>

#include "base/arithmetic.h"
#include "formats/choose_scales.h"
#include "passes/batching.h"
#include "passes/narrow_masters.h"

namespace snugfit {
namespace {

// On small image classifiers, 32 samples gave ranges as good as 512 did.
constexpr int64_t kLeastCalibrationSamples = 32;
constexpr int64_t kMostCalibrationSamples = 256;
constexpr int64_t kUsualCalibrationBytes = 16 * kMiB;

std::vector<int64_t> InputOffsets(const Objective& objective) {
  std::vector<int64_t> offsets = {0};
  for (const BatchSlot& slot : std::span(objective.slots).first(objective.first_target())) {
    offsets.push_back(offsets.back() + slot.sample.bytes());
  }
  return offsets;
}

const WeightEdit* EditFor(std::span<const WeightEdit> edits, int origin, int reader) {
  const auto found = std::ranges::find_if(edits, [&](const WeightEdit& edit) {
    const std::vector<int>& readers = edit.parameter->readers;
    return edit.parameter->origin == origin &&
           (readers.empty() || std::ranges::contains(readers, reader));
  });
  return found == edits.end() ? nullptr : &*found;
}

// Weights are rounded as they will be in the file, which also keeps them small.
void BindEdits(Graph& graph, const QuantizedTensors& tensors, std::span<const WeightEdit> edits) {
  std::map<std::pair<TensorId, const WeightEdit*>, TensorId> bound;
  std::map<TensorId, QuantizedTensor> rounded;
  for (Node& node : graph.nodes) {
    for (TensorId& id : node.inputs) {
      if (!graph.tensors[id].parameter) continue;
      Tensor tensor = graph.tensors[id];
      Parameter& parameter = *tensor.parameter;
      const WeightEdit* edit = EditFor(edits, parameter.origin, node.origin.ReaderOf(id));
      if (edit == nullptr || parameter.stored != edit->parameter->stored) continue;
      const auto [place, is_new] = bound.emplace(std::pair(id, edit), std::ssize(graph.tensors));
      id = place->second;
      if (!is_new) continue;
      parameter.bytes = edit->bytes;
      const QuantizedTensor* stored = tensors.Find(parameter.origin);
      if (stored != nullptr && stored->is_narrow()) {
        const bool is_unchanged = edit->bytes == edit->parameter->bytes;
        rounded[id] =
            is_unchanged ? *stored : QuantizeLike(*stored, stored->type.shape, edit->bytes);
      }
      graph.AddTensor(std::move(tensor));
    }
  }
  NarrowMasters(graph, rounded);
}

class RangeCollector final : public Io {
 public:
  RangeCollector(const Graph& graph, const std::vector<int>& origins,
                 const CalibrationSamples& samples)
      : graph_(graph), origins_(origins), samples_(samples) {}

  void Feed(int input, const MicroBatch& batch, std::span<std::byte> target) override {
    const int64_t bytes = graph_.tensors[graph_.inputs[input]].type.bytes();
    for (int64_t i = 0; i * bytes < std::ssize(target); ++i) {
      samples_.Read(input, batch.first + std::min(i, batch.count - 1), &target[i * bytes]);
    }
  }

  void Fetch(const MicroBatch& batch, std::span<const Port> outputs) override {
    const std::scoped_lock lock(mutex_);
    for (size_t index = 0; index < origins_.size(); ++index) {
      const int64_t channels = graph_.tensors[graph_.outputs[2 * index]].type.elements();
      const auto* lows = reinterpret_cast<const float*>(outputs[2 * index].data);
      const auto* highs = reinterpret_cast<const float*>(outputs[2 * index + 1].data);
      std::vector<Bounds>& bounds = ranges[origins_[index]];
      bounds.resize(channels);
      for (int64_t i = 0; i < batch.count * channels; ++i) {
        if (!std::isfinite(highs[i] - lows[i])) {
          Fail(ErrorCode::kNonFinite, "training has left an activation that is not finite");
        }
        bounds[i % channels].Include({lows[i], highs[i]});
      }
    }
  }

  Ranges ranges;

 private:
  const Graph& graph_;
  const std::vector<int>& origins_;
  const CalibrationSamples& samples_;
  std::mutex mutex_;
};

}  // namespace

CalibrationSamples::CalibrationSamples(const Objective& objective, int64_t& spare_bytes)
    : offsets_(InputOffsets(objective)),
      buffer_(offsets_.back()),
      capacity_(std::clamp(kUsualCalibrationBytes / std::max<int64_t>(offsets_.back(), 1),
                           kLeastCalibrationSamples, kMostCalibrationSamples)),
      stash_(capacity_ * offsets_.back(), spare_bytes) {}

int64_t CalibrationSamples::WorkingBytes(const Objective& objective) {
  return InputOffsets(objective).back();
}

void CalibrationSamples::Add(const Samples& samples, int64_t sample) {
  const int64_t record = added_ % capacity_ * offsets_.back();
  for (int input = 0; input + 1 < std::ssize(offsets_); ++input) {
    samples.Read(input, sample, std::nullopt, buffer_.data());
    stash_.Write(record + offsets_[input], std::span(buffer_).first(BytesOf(input)));
  }
  ++added_;
}

void CalibrationSamples::Read(int input, int64_t sample, std::byte* target) const {
  stash_.Read(sample * offsets_.back() + offsets_[input], std::span(target, BytesOf(input)));
}

Calibration::Calibration(const Objective& objective, const TunedWeights& weights,
                         std::span<const WeightEdit> edits)
    : graph_(objective.Import([&](Graph& graph) {
        origins_ = UnquantizeAndMeasure(graph, weights.quantized(), weights.origins());
      })) {
  BindEdits(graph_, weights.quantized(), edits);
}

Graph Calibration::Build(int64_t micro_batch) const { return AddBatchAxis(graph_, micro_batch); }

Ranges Calibration::Measure(Executor& executor, const CalibrationSamples& samples) const {
  RangeCollector collector(graph_, origins_, samples);
  executor.RunForward(collector, samples.count());
  return std::move(collector.ranges);
}

}  // namespace snugfit
