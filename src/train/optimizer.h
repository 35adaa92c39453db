#pragma once

#include <map>

#include "graph/ops/update.h"
#include "snugfit/options.h"

namespace snugfit {

void RequireLearningRate(double rate);

// TrainOptions' optimizer, with every default filled in.
class UpdateRule {
 public:
  explicit UpdateRule(const TrainOptions& options);

  // Whether a weight's step is divided by the RMS of its layer's input.
  bool scales_by_input() const { return is_recipe_; }

  // Appends the updates, their state, and one setting: float32 [trainables, 4], a row of
  // UpdateRates for each of `trainables`.
  void AddUpdates(Graph& graph, const std::vector<TensorId>& trainables,
                  const std::map<TensorId, Value>& gradients) const;

  // For the update that follows `updates` earlier ones.
  UpdateRates RatesAt(int64_t updates, double rate) const;
  // The share of the peak rate at `step`, counted from 0, of a run of `steps`.
  double ScheduleFactor(int64_t step, int64_t steps) const;
  // Whether the rate at a step depends on the length of the run.
  bool decays() const { return schedule_ == RateSchedule::kCosine; }

 private:
  bool is_recipe_;
  Optimizer optimizer_;
  RateSchedule schedule_;
  std::optional<int64_t> warm_up_steps_;
  AdamConstants adam_;
  bool keeps_gradients_;
  double weight_decay_;
  double momentum_;
  double clip_norm_;  // 0 for none
};

}  // namespace snugfit
