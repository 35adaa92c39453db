#pragma once

#include "api/samples.h"
#include "data/sample_order.h"
#include "runtime/executor.h"

namespace snugfit {

// Feeds samples to a batched Objective and adds up what comes out. Each lane reads its samples
// straight into the arena, so no batch is ever held whole.
class SampleIo : public Io {
 public:
  SampleIo(const Objective& objective, const BatchSplit& split);

  // The next run covers `count` positions of `order`, from `first` on. Does not allocate.
  void Begin(const Samples& samples, const SampleOrder& order, int64_t first, int64_t count);
  // For the input that follows the objective's own, in a graph with updates.
  void SetRates(std::span<const std::byte> rates) { rates_ = rates; }

  double MeanLoss() const;  // of the run
  // Runs forward over all the samples.
  Metrics Evaluate(Executor& executor, const Samples& samples);

  void Feed(int input, const MicroBatch& samples, std::span<std::byte> target) override;
  void Fetch(const MicroBatch& samples, std::span<const Port> outputs) override;

 private:
  struct alignas(64) Tally {
    double loss = 0;
    int64_t right = 0;
    int64_t judged = 0;
  };

  void Judge(size_t term, int64_t samples, const Port& scores, const Port& truth,
             Tally& tally) const;

  const Objective& objective_;
  int64_t micro_batch_;
  std::vector<Tally> tallies_;  // by lane
  std::vector<double> scales_;  // by term
  std::span<const std::byte> rates_;
  const Samples* samples_ = nullptr;
  SampleOrder order_;
  int64_t first_ = 0;
  bool judges_ = false;
};

}  // namespace snugfit
