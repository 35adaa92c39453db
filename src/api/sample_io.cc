#include "api/sample_io.h"

#include <cmath>

#include "graph/ops/softmax.h"

namespace snugfit {

SampleIo::SampleIo(const Objective& objective, const BatchSplit& split)
    : objective_(objective),
      micro_batch_(split.micro_batch),
      tallies_(split.lanes),
      scales_(objective.terms.size()) {}

void SampleIo::Begin(const Samples& samples, const SampleOrder& order, int64_t first,
                     int64_t count) {
  samples_ = &samples;
  order_ = order;
  first_ = first;
  judges_ = false;
  std::ranges::fill(tallies_, Tally{});
  for (size_t index = 0; index < scales_.size(); ++index) {
    const Objective::Term& term = objective_.terms[index];
    const int slot = objective_.first_target() + static_cast<int>(index);
    int64_t rows = count * term.rows;
    if (samples.has_ignored_labels() && objective_.slots[slot].classes > 0) {
      rows = 0;
      for (int64_t i = 0; i < count; ++i) rows += samples.CountLabels(slot, order[first + i]);
    }
    const int64_t summands = rows * (term.summands / term.rows);
    scales_[index] = summands == 0 ? 0 : 1 / static_cast<double>(summands);
  }
}

double SampleIo::MeanLoss() const {
  double loss = 0;
  for (const Tally& tally : tallies_) loss += tally.loss;
  return loss;
}

Metrics SampleIo::Evaluate(Executor& executor, const Samples& samples) {
  Begin(samples, {}, 0, samples.count());
  judges_ = true;
  executor.RunForward(*this, samples.count());
  Tally all;
  for (const Tally& tally : tallies_) {
    all.right += tally.right;
    all.judged += tally.judged;
  }
  Metrics metrics{samples.count(), MeanLoss()};
  if (all.judged > 0)
    metrics.accuracy = static_cast<double>(all.right) / static_cast<double>(all.judged);
  return metrics;
}

// A short micro-batch is filled up with its first sample, at a scale of zero. Zeros would not do:
// they can give a NaN, which no scale removes.
void SampleIo::Feed(int input, const MicroBatch& samples, std::span<std::byte> target) {
  const auto slots = std::ssize(objective_.slots);
  if (input < slots) {
    const int64_t bytes = objective_.slots[input].sample.bytes();
    samples.pool->ParallelRange(micro_batch_, bytes / 4, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        const int64_t position = first_ + samples.first + (i < samples.count ? i : 0);
        samples_->Read(input, order_[position], target.data() + i * bytes);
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
  Tally& tally = tallies_[samples.lane];
  for (size_t term = 0; term < scales_.size(); ++term) {
    const Port* ports = &outputs[term * Objective::kOutputsPerTerm];
    const auto* sums = reinterpret_cast<const float*>(ports[0].data);
    for (int64_t i = 0; i < samples.count; ++i) {
      if (!std::isfinite(sums[i])) {
        Fail(ErrorCode::kNonFinite, "the loss is not finite ({} for sample {})", sums[i],
             order_[first_ + samples.first + i]);
      }
      tally.loss += sums[i] * scales_[term];
    }
    if (judges_) Judge(term, samples.count, ports[1], ports[2], tally);
  }
}

void SampleIo::Judge(size_t index, int64_t samples, const Port& score_port, const Port& truth_port,
                     Tally& tally) const {
  const Objective::Term& term = objective_.terms[index];
  const bool has_labels = objective_.slots[objective_.first_target() + index].classes > 0;
  const auto* scores = reinterpret_cast<const float*>(score_port.data);
  const auto* values = reinterpret_cast<const float*>(truth_port.data);
  const auto* labels = reinterpret_cast<const int32_t*>(truth_port.data);
  const auto count = [&](bool right) {
    tally.right += right ? 1 : 0;
    ++tally.judged;
  };
  const auto best_of = [&](const float* all, int64_t row) {
    const float* begin = all + row * term.classes;
    return std::max_element(begin, begin + term.classes) - begin;
  };
  if (has_labels || term.loss == Loss::kCrossEntropy) {
    for (int64_t row = 0; row < samples * term.rows; ++row) {
      const int64_t label = has_labels ? labels[row] : best_of(values, row);
      if (label != kIgnoredLabel) count(best_of(scores, row) == label);
    }
  } else if (term.loss == Loss::kBinaryCrossEntropy) {
    for (int64_t i = 0; i < samples * term.summands; ++i) {
      count((scores[i] > term.threshold) == (values[i] > 0.5F));
    }
  }
}

}  // namespace snugfit
