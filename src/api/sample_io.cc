#include "api/sample_io.h"

#include <cmath>

#include "graph/ops/softmax.h"

namespace snugfit {

SampleIo::SampleIo(const Objective& objective, const BatchSplit& split)
    : objective_(objective),
      micro_batch_(split.micro_batch),
      tallies_(split.lanes, {std::vector<double>(objective.terms.size())}),
      scales_(objective.terms.size()) {}

void SampleIo::Begin(const SampleStream& stream, int64_t first, int64_t count) {
  stream_ = stream;
  first_ = first;
  count_ = count;
  const Samples& samples = *stream.samples;
  const int64_t hinted = std::min(first + 2 * count, stream.order.size());
  for (int64_t position = first == 0 ? 0 : first + count; position < hinted; ++position) {
    samples.Prefetch(stream.order[position]);
  }
  for (Tally& tally : tallies_) {
    std::ranges::fill(tally.losses, 0);
    tally.right = tally.judged = 0;
  }
  for (size_t index = 0; index < scales_.size(); ++index) {
    const Objective::Term& term = objective_.terms[index];
    const int slot = objective_.first_target() + static_cast<int>(index);
    auto rows = static_cast<double>(count * term.rows);
    if ((samples.has_ignored_labels() && objective_.slots[slot].classes > 0) ||
        !term.label_weights.empty()) {
      rows = 0;
      for (int64_t i = 0; i < count; ++i) {
        rows += samples.WeighLabels(slot, stream.order[first + i], term.label_weights);
      }
    }
    const int64_t summands_in_row = term.summands / term.rows;
    const double whole = objective_.sums_over_batch ? static_cast<double>(count) : 1;
    scales_[index] = rows == 0 ? 0 : whole / (rows * static_cast<double>(summands_in_row));
  }
}

double SampleIo::LossOf(size_t term) const {
  double loss = 0;
  for (const Tally& tally : tallies_) loss += tally.losses[term];
  return loss;
}

Metrics SampleIo::metrics() const {
  Tally all;
  for (const Tally& tally : tallies_) {
    all.right += tally.right;
    all.judged += tally.judged;
  }
  Metrics metrics{count_};
  for (size_t term = 0; term < scales_.size(); ++term) metrics.loss += LossOf(term);
  if (all.judged > 0) {
    metrics.accuracy = static_cast<double>(all.right) / static_cast<double>(all.judged);
  }
  return metrics;
}

Metrics SampleIo::Evaluate(Executor& executor, const SampleStream& stream, int64_t first,
                           int64_t count) {
  Begin(stream, first, count);
  executor.RunForward(*this, count_);
  return metrics();
}

// A short micro-batch is filled up with its first sample, at a scale of zero. Zeros would not do:
// they can give a NaN, which no scale removes.
int64_t SampleIo::SampleAt(const MicroBatch& samples, int64_t place) const {
  return stream_->order[first_ + samples.first + (place < samples.count ? place : 0)];
}

bool SampleIo::Recalls(const MicroBatch& samples) {
  if (!stream_ || stream_->cache == nullptr) return false;
  for (int64_t i = 0; i < samples.count; ++i) {
    if (!stream_->cache->Holds(SampleAt(samples, i))) return false;
  }
  return true;
}

void SampleIo::Remember(int index, const MicroBatch& samples, std::byte* value) {
  FrontCache* const cache = stream_->cache;
  if (cache == nullptr) return;
  for (int64_t i = 0; i < (samples.recalled ? micro_batch_ : samples.count); ++i) {
    std::byte* const own = value + i * cache->BytesOf(index);
    samples.recalled ? cache->Read(SampleAt(samples, i), index, own)
                     : cache->Write(SampleAt(samples, i), index, own);
  }
}

void SampleIo::Feed(int input, const MicroBatch& samples, std::span<std::byte> target) {
  const auto slots = std::ssize(objective_.slots);
  if (input < slots) {
    const int64_t bytes = objective_.slots[input].sample.bytes();
    samples.pool->ParallelRange(micro_batch_, bytes / 4, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        stream_->samples->Read(input, SampleAt(samples, i), stream_->order.draw(),
                               target.data() + i * bytes);
      }
    });
  } else if (input < slots + std::ssize(scales_)) {
    auto* scales = reinterpret_cast<float*>(target.data());
    std::fill_n(scales, samples.count, static_cast<float>(scales_[input - slots]));
    std::fill(scales + samples.count, scales + micro_batch_, 0.0F);
  } else {
    std::ranges::copy(rates_, target.begin());
  }
}

void SampleIo::Fetch(const MicroBatch& samples, std::span<const Port> outputs) {
  if (cancelled_ != nullptr && *cancelled_) throw Cancelled();
  if (stream_->cache != nullptr && !samples.recalled) {
    for (int64_t i = 0; i < samples.count; ++i) stream_->cache->Complete(SampleAt(samples, i));
  }
  Tally& tally = tallies_[samples.lane];
  for (size_t term = 0; term < scales_.size(); ++term) {
    const Port* ports = &outputs[term * Objective::kOutputsPerTerm];
    const auto* sums = reinterpret_cast<const float*>(ports[0].data);
    for (int64_t i = 0; i < samples.count; ++i) {
      if (!std::isfinite(sums[i])) {
        Fail(ErrorCode::kNonFinite, "the loss is not finite ({} for sample {})", sums[i],
             SampleAt(samples, i));
      }
      tally.losses[term] += sums[i] * scales_[term];
    }
    Judge(term, samples.count, ports[1], ports[2], tally);
  }
  KeepPredictions(samples, outputs.subspan(scales_.size() * Objective::kOutputsPerTerm));
}

void SampleIo::KeepPredictions(const MicroBatch& samples, std::span<const Port> ports) const {
  for (size_t term = 0; term < stream_->predictions.size(); ++term) {
    const std::span<std::byte> buffer = stream_->predictions[term];
    if (buffer.empty()) continue;
    const int64_t bytes = objective_.PredictionBytes(term);
    std::copy_n(ports[term].data, samples.count * bytes, &buffer[samples.first * bytes]);
  }
}

void SampleIo::Judge(size_t index, int64_t samples, const Port& score_port, const Port& truth_port,
                     Tally& tally) const {
  const Objective::Term& term = objective_.terms[index];
  const bool has_labels = objective_.slots[objective_.first_target() + index].classes > 0;
  const auto* scores = reinterpret_cast<const float*>(score_port.data);
  const auto* values = reinterpret_cast<const float*>(truth_port.data);
  const auto* labels = reinterpret_cast<const int32_t*>(truth_port.data);
  const auto count = [&](int64_t truth, int64_t guessed) {
    tally.right += truth == guessed ? 1 : 0;
    ++tally.judged;
    if (witness_ && index == 0) witness_(truth, guessed);
  };
  const auto best_of = [&](const float* all, int64_t row) {
    const float* begin = all + row * term.classes;
    return std::max_element(begin, begin + term.classes) - begin;
  };
  const auto guess = [&](int64_t row) {
    return term.is_chunked ? reinterpret_cast<const int64_t*>(score_port.data)[row]
                           : best_of(scores, row);
  };
  if (has_labels || term.loss == Loss::kCrossEntropy) {
    for (int64_t row = 0; row < samples * term.rows; ++row) {
      const int64_t label = has_labels ? labels[row] : best_of(values, row);
      if (label != kIgnoredLabel) count(label, guess(row));
    }
  } else if (term.loss == Loss::kBinaryCrossEntropy) {
    for (int64_t i = 0; i < samples * term.summands; ++i) {
      count(values[i] > 0.5F ? 1 : 0, scores[i] > term.threshold ? 1 : 0);
    }
  }
}

}  // namespace snugfit
