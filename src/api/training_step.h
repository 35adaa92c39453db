#pragma once

#include "api/parked_tensors.h"
#include "api/run_settings.h"
#include "api/sample_io.h"
#include "api/trained_tensors.h"
#include "api/tuned_weights.h"
#include "api/workspace.h"
#include "train/optimizer.h"

namespace snugfit {

// A model's training step, planned, and all that steps change.
class TrainingStep {
 public:
  // Only plans. `data` may be null.
  TrainingStep(Model model, const TrainOptions& options, const Dataset* data);

  const TrainOptions& options() const { return options_; }
  const UpdateRule& rule() const { return rule_; }
  const Objective& objective() const { return objective_; }
  const TunedWeights& weights() const { return weights_; }
  Workspace& workspace() { return workspace_; }
  Executor& executor();
  TrainedTensors Trained() { return {workspace_.plan(), executor(), weights_.ids()}; }
  RunSettings Settings();
  // Gives up the arena until executor() is next called, and keeps what training has changed.
  std::shared_ptr<const ParkedTensors> Park();
  // They read from the arena, or from what is parked.
  std::vector<WeightEdit> Edits();

  // Runs `stages` of a step on `count` samples of the stream, and returns how they did before it.
  Metrics Run(const SampleStream& stream, int64_t first, int64_t count, double rate,
              int stages = kAllStages);
  void ApplyGradients(double rate);
  Metrics Evaluate(const SampleStream& stream, int64_t first, int64_t count);
  double LatestLoss(size_t term) const { return io_.LossOf(term); }
  // The first step calls this, unless it has been called.
  void MeasureStepScales(const SampleStream& stream, int64_t first_batch);

  // Whether Restart() would lose nothing.
  bool is_pristine() const { return state.updates == 0 && !state.weights_were_written; }
  // Back to the file's weights, and an optimizer that has seen nothing.
  void Restart();

  // Null if there is no frozen front that is worth keeping, or no room for it.
  std::unique_ptr<FrontCache> MakeFrontCache(int64_t samples);
  std::unique_ptr<Stash> MakeStash(int64_t bytes);
  int64_t& spare_bytes() { return spare_bytes_; }
  // While `flag` is set, runs throw Cancelled.
  void SetCancellation(const std::atomic<bool>* flag) { io_.SetCancellation(flag); }
  const std::atomic<bool>* cancellation() const { return io_.cancellation(); }

  TrainingState state;

 private:
  Graph Build(int64_t micro_batch) const;
  Workload MakeWorkload(const Dataset* data) const;
  void SetRates(double rate);

  TrainOptions options_;
  UpdateRule rule_;
  Objective objective_;
  TunedWeights weights_;
  std::vector<int64_t> remembered_bytes_;
  ThreadPool pool_;
  Workspace workspace_;
  int64_t spare_bytes_;
  std::shared_ptr<const ParkedTensors> parked_;
  SampleIo io_;
  std::vector<UpdateRates> rates_;
  std::optional<uint32_t> fingerprint_;
};

}  // namespace snugfit
