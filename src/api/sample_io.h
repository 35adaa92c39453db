#pragma once

#include <atomic>
#include <functional>

#include "api/front_cache.h"
#include "api/samples.h"
#include "data/sample_order.h"
#include "runtime/executor.h"

namespace snugfit {

// Samples in the order in which they are to be read.
struct SampleStream {
  explicit SampleStream(const Samples& all)
      : SampleStream(all, SampleOrder(SampleShare(all.count()))) {}
  SampleStream(const Samples& all, const SampleOrder& order, FrontCache* cache = nullptr)
      : samples(&all), order(order), cache(order.draw() && all.augments() ? nullptr : cache) {}

  const Samples* samples;
  SampleOrder order;
  FrontCache* cache;
  Trainer::Buffers predictions;  // to fill, in the stream's order
};

// Thrown by a run that finds its flag set, before any weight has changed.
struct Cancelled : std::exception {};

// Feeds samples to a batched Objective and adds up what comes out. Each lane reads its samples
// straight into the arena, so no batch is ever held whole.
class SampleIo : public Io {
 public:
  SampleIo(const Objective& objective, const BatchSplit& split);

  // The next run covers `count` positions of the stream, from `first` on. Does not allocate.
  void Begin(const SampleStream& stream, int64_t first, int64_t count);
  void End() { stream_.reset(); }
  void SetCancellation(const std::atomic<bool>* flag) { cancelled_ = flag; }
  const std::atomic<bool>* cancellation() const { return cancelled_; }
  // Is told each true class of the first term, and the guess, from all lanes at once.
  using Witness = std::function<void(int64_t truth, int64_t guess)>;
  void SetWitness(Witness witness) { witness_ = std::move(witness); }
  // For the input that follows the objective's own, in a graph with updates.
  void SetRates(std::span<const std::byte> rates) { rates_ = rates; }

  Metrics metrics() const;  // of the run
  double LossOf(size_t term) const;
  // Runs forward only.
  Metrics Evaluate(Executor& executor, const SampleStream& stream, int64_t first, int64_t count);

  void Feed(int input, const MicroBatch& samples, std::span<std::byte> target) override;
  void Fetch(const MicroBatch& samples, std::span<const Port> outputs) override;
  bool Recalls(const MicroBatch& samples) override;
  void Remember(int index, const MicroBatch& samples, std::byte* value) override;

 private:
  struct alignas(64) Tally {
    std::vector<double> losses;  // by term
    int64_t right = 0;
    int64_t judged = 0;
  };

  int64_t SampleAt(const MicroBatch& samples, int64_t place) const;
  void KeepPredictions(const MicroBatch& samples, std::span<const Port> ports) const;
  void Judge(size_t term, int64_t samples, const Port& scores, const Port& truth,
             Tally& tally) const;

  const Objective& objective_;
  int64_t micro_batch_;
  std::vector<Tally> tallies_;  // by lane
  std::vector<double> scales_;  // by term
  std::span<const std::byte> rates_;
  const std::atomic<bool>* cancelled_ = nullptr;
  Witness witness_;
  std::optional<SampleStream> stream_;
  int64_t first_ = 0;
  int64_t count_ = 0;
};

}  // namespace snugfit
