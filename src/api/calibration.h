#pragma once

#include "api/samples.h"
#include "api/stash.h"
#include "api/tuned_weights.h"

namespace snugfit {

// A copy of the inputs of some training samples, so that a model can be saved at any time.
class CalibrationSamples {
 public:
  // `spare_bytes` is for a Stash.
  CalibrationSamples(const Objective& objective, int64_t& spare_bytes);
  // What it takes beside that.
  static int64_t WorkingBytes(const Objective& objective);

  int64_t capacity() const { return capacity_; }
  int64_t count() const { return std::min(added_, capacity_); }

  void Clear() { added_ = 0; }
  // In the place of the oldest, once it is full. Does not allocate.
  void Add(const Samples& samples, int64_t sample);
  void Read(int input, int64_t sample, std::byte* target) const;

 private:
  int64_t BytesOf(int input) const { return offsets_[input + 1] - offsets_[input]; }

  std::vector<int64_t> offsets_;  // of each input in a sample's record, and of its end
  std::vector<std::byte> buffer_;
  int64_t capacity_;
  Stash stash_;
  int64_t added_ = 0;
};

// The tuned model as a graph that gives the extremes of each activation whose range may have moved.
class Calibration {
 public:
  Calibration(const Objective& objective, const TunedWeights& weights,
              std::span<const WeightEdit> edits);

  bool empty() const { return origins_.empty(); }
  Graph Build(int64_t micro_batch) const;
  // `executor` runs such a graph.
  Ranges Measure(Executor& executor, const CalibrationSamples& samples) const;

 private:
  std::vector<int> origins_;  // of each pair of outputs
  Graph graph_;
};

}  // namespace snugfit
