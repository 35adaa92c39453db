#include "api/epoch_loop.h"

#include <cmath>
#include <utility>

#include "api/curves.h"
#include "api/rate_probe.h"

namespace snugfit {
namespace {

constexpr int64_t kDefaultEpochs = 3;
constexpr int64_t kLeastDefaultSteps = 300;
constexpr int64_t kLeastSamplesToHoldOut = 100;
// Of many validations on a few samples, the best is partly luck, and later weights have seen more.
constexpr double kSamplesOfLuck = 2.5;
constexpr double kMuchHigherLoss = 1.25;

int64_t CountHeldOut(const TrainOptions& options, int64_t samples) {
  if (!options.validation_split) {
    return !options.optimizer && samples >= kLeastSamplesToHoldOut ? samples / 10 : 0;
  }
  const double share = *options.validation_split;
  if (!(share >= 0 && share < 1))
    Reject("the validation share is from 0 to under 1, not {}", share);
  const int64_t held = std::llround(share * static_cast<double>(samples));
  if (share > 0 && (held == 0 || held == samples)) {
    Reject("holding out {} of {} samples leaves none to {} on", share, samples,
           held == 0 ? "validate" : "train");
  }
  return held;
}

int64_t CountSteps(const TrainOptions& options, int64_t steps_per_epoch) {
  if (options.steps.value_or(0) < 0 || options.epochs.value_or(0) < 0) {
    Reject("the number of steps or epochs cannot be negative");
  }
  const int64_t epochs = options.epochs.value_or(
      std::max(kDefaultEpochs, CeilDiv(kLeastDefaultSteps, steps_per_epoch)));
  return options.steps ? *options.steps : CheckedMul(epochs, steps_per_epoch);
}

bool IsBetter(const Metrics& a, const Metrics& b) {
  return a.accuracy == b.accuracy ? a.loss < b.loss : a.accuracy > b.accuracy;
}

bool LeadsBeyondLuck(const Metrics& a, const Metrics& b) {
  if (!a.accuracy || !b.accuracy) return a.loss < b.loss;
  return (*a.accuracy - *b.accuracy) * static_cast<double>(a.samples) > kSamplesOfLuck;
}

bool IsWorse(const Metrics& a, const Metrics& b) {
  return (a.loss > b.loss && LeadsBeyondLuck(b, a)) ||
         (a.loss > kMuchHigherLoss * b.loss && a.accuracy <= b.accuracy);
}

void EndEpoch(RunPosition& run, int64_t steps) {
  const double mean = std::exchange(run.epoch_loss, 0) / static_cast<double>(steps);
  std::vector<double>& losses = run.result.epoch_losses;
  if (std::ssize(losses) < FitResult::kMostEpochLosses) losses.push_back(mean);
}

class EpochLoop {
 public:
  EpochLoop(TrainingStep& step, BestWeights& best, Requantizer& requantizer, const Dataset& data,
            const Dataset* validation)
      : step_(step),
        best_(best),
        requantizer_(requantizer),
        options_(step.options()),
        run_(step.state.run),
        result_(run_.result),
        samples_(step.objective(), data),
        held_(validation != nullptr ? 0 : CountHeldOut(options_, samples_.count())),
        share_(SampleShare::AllBut(samples_.count(), held_)),
        steps_per_epoch_(CeilDiv(share_.size(), options_.batch)) {
    if (validation != nullptr) given_.emplace(step.objective(), *validation);
    if (options_.patience && *options_.patience < 1) Reject("the patience is at least one epoch");
    if (options_.patience && !given_ && held_ == 0) {
      Reject("stopping early needs samples to validate on (--val or --val-split)");
    }
  }

  FitResult Run(bool resumes, const Trainer::OnStep& on_step) {
    Begin(resumes);
    try {
      if (validation_ && !result_.before) result_.before = Validate();
      ChooseRate();
      ValidateIfDue();  // should a run have been cancelled in the middle of it
      while (!HasEnded()) {
        const Progress progress = Advance();
        if (on_step && !on_step(progress) && !progress.ends_run) return result_;
      }
      return Finish();
    } catch (const Cancelled&) {
      return result_;
    }
  }

 private:
  SampleStream Epoch(int64_t epoch) const {
    return {samples_, SampleOrder(share_, options_.seed, epoch, options_.shuffle), cache_.get()};
  }

  void Begin(bool resumes) {
    FitChoices choices{.steps = CountSteps(options_, steps_per_epoch_),
                       .training_samples = share_.size(),
                       .validation_samples = given_ ? given_->count() : held_,
                       .held_out = held_ > 0};
    choices.epochs = CeilDiv(choices.steps, steps_per_epoch_);
    if (resumes) {
      RequireSameRun(choices);
      choices.probe_steps = result_.choices.probe_steps;
    } else {
      run_ = {};
    }
    if (choices.epochs > 1 && !samples_.augments()) cache_ = step_.MakeFrontCache(samples_.count());
    choices.caches_front = cache_ != nullptr;
    if (given_) {
      if (choices.steps > 0) given_cache_ = step_.MakeFrontCache(given_->count());
      validation_.emplace(*given_, SampleOrder(SampleShare(given_->count())), given_cache_.get());
    } else if (held_ > 0) {
      validation_.emplace(samples_, SampleOrder(SampleShare::HeldOut(samples_.count(), held_)),
                          cache_.get());
    }
    requantizer_.CalibrateOn({samples_, SampleOrder(share_)});
    result_.choices = choices;
    result_.epoch_losses.reserve(std::min(choices.epochs, FitResult::kMostEpochLosses));
    result_.training_curve.reserve(kMostCurvePoints);
    result_.validation_curve.reserve(kMostCurvePoints);
  }

  void RequireSameRun(const FitChoices& now) const {
    const FitChoices& then = result_.choices;
    if (then.training_samples != now.training_samples ||
        then.validation_samples != now.validation_samples) {
      Reject(
          "the checkpoint is of a run on {} samples with {} for validation, and this has {} with "
          "{}",
          then.training_samples, then.validation_samples, now.training_samples,
          now.validation_samples);
    }
    if (now.steps < result_.steps) {
      Reject("the checkpoint is at step {}, and this run has {} steps", result_.steps, now.steps);
    }
    if (step_.rule().decays() && now.steps != then.steps) {
      Reject("the checkpoint's schedule spans {} steps, and this run has {}", then.steps,
             now.steps);
    }
  }

  void ChooseRate() {
    std::optional<double>& rate = step_.state.learning_rate;
    if (!rate) {
      const ProbedRate probed =
          ProbeRate(step_, [&](int64_t pass) { return Epoch(pass + 1); }, result_.choices.steps);
      rate = probed.rate;
      result_.choices.probe_steps = probed.steps;
    }
    result_.choices.learning_rate = *rate;
  }

  bool HasEnded() const {
    if (result_.steps == result_.choices.steps) return true;
    return options_.patience && run_.best &&
           (result_.steps - run_.best->step) / steps_per_epoch_ >= *options_.patience;
  }

  Progress Advance() {
    // The copy is made only now, since a run that ends here needs none.
    if (options_.keep_best && run_.best && run_.best->step == result_.steps) best_.Keep();
    const int64_t first = result_.steps % steps_per_epoch_ * options_.batch;
    const int64_t count = std::min(options_.batch, share_.size() - first);
    Progress progress{.choices = result_.choices, .epoch = result_.steps / steps_per_epoch_ + 1};
    progress.learning_rate = *step_.state.learning_rate *
                             step_.rule().ScheduleFactor(result_.steps, result_.choices.steps);
    progress.batch = step_.Run(Epoch(progress.epoch), first, count, progress.learning_rate);
    progress.step = ++result_.steps;
    progress.samples = result_.samples += count;
    result_.first_loss = result_.first_loss.value_or(progress.batch.loss);
    result_.last_loss = progress.batch.loss;
    AddBatch(result_.training_curve, {progress.step, progress.batch});
    run_.epoch_loss += progress.batch.loss;
    const bool is_whole = progress.step % steps_per_epoch_ == 0;
    if (is_whole) EndEpoch(run_, steps_per_epoch_);
    progress.validation = ValidateIfDue();
    progress.ends_run = HasEnded();
    progress.ends_epoch = is_whole || progress.ends_run;
    return progress;
  }

  Metrics Validate() { return step_.Evaluate(*validation_, 0, validation_->order.size()); }

  int64_t ValidatedStep() const {
    return result_.validation_curve.empty() ? 0 : result_.validation_curve.back().step;
  }

  // After each epoch, unless that would validate on more samples than are trained on.
  std::optional<Metrics> ValidateIfDue() {
    if (!validation_ || result_.steps == ValidatedStep()) return std::nullopt;
    const int64_t epochs =
        options_.patience ? 1 : CeilDiv(validation_->order.size(), share_.size());
    if (result_.steps % (epochs * steps_per_epoch_) != 0) return std::nullopt;
    const CurvePoint point{result_.steps, Validate()};
    AddValidation(result_.validation_curve, point);
    if (!run_.best || IsBetter(point.metrics, run_.best->metrics)) run_.best = point;
    return point.metrics;
  }

  // A tenth that nobody asked for may be a few dozen samples. It takes two standard errors of
  // theirs to prefer weights that have trained less.
  bool IsConvincing(const Metrics& best, const Metrics& last) const {
    if (given_ || options_.validation_split || options_.patience || !last.accuracy) return true;
    const double accuracy = *last.accuracy;
    return best.accuracy >
           accuracy + 2 * std::sqrt(accuracy * (1 - accuracy) / static_cast<double>(last.samples));
  }

  // Weights that have gained nothing are not gone back to: that would pass a failed run as done.
  bool PrefersBest(const Metrics& last) const {
    if (!options_.keep_best || !run_.has_earlier_best()) return false;
    const Metrics& best = run_.best->metrics;
    const Metrics& before = *result_.before;
    const bool gained =
        LeadsBeyondLuck(best, before) || (best.loss < before.loss && !IsWorse(best, before));
    return gained &&
           ((LeadsBeyondLuck(best, last) && IsConvincing(best, last)) || IsWorse(last, before));
  }

  // Works on a copy, since a longer run may resume this one where its last whole epoch left off.
  FitResult Finish() {
    RunPosition ended;
    ended.result.epoch_losses.reserve(result_.epoch_losses.size() + 1);
    ended = run_;
    FitResult& result = ended.result;
    if (const int64_t rest = result.steps % steps_per_epoch_; rest > 0) EndEpoch(ended, rest);
    result.finished = true;
    result.kept_step = result.steps;
    if (!validation_) return std::move(result);
    if (result.steps > ValidatedStep()) {
      AddValidation(result.validation_curve, {result.steps, Validate()});
    }
    result.after = result.steps > 0 ? result.validation_curve.back().metrics : result.before;
    if (PrefersBest(*result.after)) {
      best_.Restore();
      result.after = run_.best->metrics;
      result.kept_step = run_.best->step;
    }
    if (step_.weights().is_quantized()) requantizer_.Validate(*validation_, result);
    return std::move(result);
  }

  TrainingStep& step_;
  BestWeights& best_;
  Requantizer& requantizer_;
  const TrainOptions& options_;
  RunPosition& run_;
  FitResult& result_;
  DatasetSamples samples_;
  std::optional<DatasetSamples> given_;  // for validation
  int64_t held_;
  SampleShare share_;  // to train on
  int64_t steps_per_epoch_;
  std::unique_ptr<FrontCache> cache_;
  std::unique_ptr<FrontCache> given_cache_;
  std::optional<SampleStream> validation_;
};

}  // namespace

bool FitResult::validates_worse() const { return before && after && IsWorse(*after, *before); }

FitResult RunEpochs(TrainingStep& step, BestWeights& best, Requantizer& requantizer,
                    const Dataset& data, const Dataset* validation, bool resumes,
                    const Trainer::OnStep& on_step) {
  return EpochLoop(step, best, requantizer, data, validation).Run(resumes, on_step);
}

}  // namespace snugfit
