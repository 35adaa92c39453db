#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "snugfit/dataset.h"
#include "snugfit/memory_report.h"
#include "snugfit/model.h"
#include "snugfit/save_options.h"

namespace snugfit {

struct Metrics {
  int64_t samples = 0;
  double loss = 0;
  std::optional<double> accuracy;  // 0 to 1; none for a regression
};

// What Fit() settles before its first step.
struct FitChoices {
  int64_t steps = 0;
  int64_t epochs = 0;
  double learning_rate = 0;  // at its peak
  int64_t probe_steps = 0;   // spent on finding it
  int64_t training_samples = 0;
  int64_t validation_samples = 0;
  bool held_out = false;  // whether those come from the training data
  bool caches_front = false;
};

struct Progress {
  FitChoices choices;
  int64_t step = 0;     // finished so far
  int64_t epoch = 0;    // counted from 1
  int64_t samples = 0;  // seen so far
  Metrics batch;        // the latest, before its update
  double learning_rate = 0;
  bool ends_epoch = false;
  bool ends_run = false;
  std::optional<Metrics> validation;  // if there was one after this step
};

// The mean of the batches up to a step, or a validation after it.
struct CurvePoint {
  int64_t step = 0;
  Metrics metrics;
};

struct FitResult {
  // Later epochs are not listed, so that a long run stays within its budget.
  static constexpr int64_t kMostEpochLosses = 1000;

  FitChoices choices;
  int64_t steps = 0;
  int64_t samples = 0;
  bool finished = false;  // and not stopped by the caller
  std::optional<double> first_loss;
  std::optional<double> last_loss;
  std::vector<double> epoch_losses;  // the mean of each epoch's batch losses
  // A long run's curves are thinned to a few hundred points.
  std::vector<CurvePoint> training_curve;
  std::vector<CurvePoint> validation_curve;

  // Validations of the weights that came in, and of those that a finished run has kept.
  std::optional<Metrics> before;
  std::optional<Metrics> after;
  int64_t kept_step = 0;
  // For a quantised model those two are of its files, and these of the floats that are trained.
  std::optional<Metrics> unrounded_before;
  std::optional<Metrics> unrounded_after;

  // By loss and by accuracy together, since either alone can slip while the model gains.
  bool validates_worse() const;
};

std::string ToString(const Metrics& metrics);
std::string ToString(const FitChoices& choices);

// One self-contained page: the run's curves and its memory plan.
std::string RenderHtml(const FitResult& fit, const MemoryReport& memory, const std::string& title);

// An array that a step takes: one of the model's inputs, or the target for one of its outputs. A
// quantised input takes real numbers as float32, or else its own integers.
struct BatchSlot {
  std::string name;
  TensorType sample;    // the type of one sample
  int64_t classes = 0;  // for class labels
  // For a target: the number of its output, and that output's shape for one sample.
  int output = -1;
  Shape prediction;
};

// Fine-tunes a model. One thread at a time; separate trainers are independent.
//
// The constructor only plans, so the bytes needed are known before any are taken. It throws
// BudgetError if no plan fits. A step that fails leaves weights and optimizer state as they were.
class Trainer {
 public:
  // `data` settles open input shapes, which outputs have a loss, and whether targets are labels.
  // Without it, every float output has a loss, and classifiers take labels.
  Trainer(Model model, const TrainOptions& options, const Dataset* data = nullptr);
  ~Trainer();
  Trainer(Trainer&&) noexcept;
  Trainer& operator=(Trainer&&) noexcept;

  int64_t arena_bytes() const;
  MemoryReport DescribeMemory() const;
  // Takes the arena and loads the weights, which otherwise happens at first use. `arena`, if given,
  // must be aligned to 64 bytes and outlive the trainer; between calls, its part after
  // MemoryReport::persistent_bytes is the caller's to use.
  void Allocate(std::span<std::byte> arena = {});
  // Gives back all but the weights and the optimizer's state, until the next use.
  void ReleaseTransientMemory();

  // The epoch loop, with a validation before it, between epochs and after it. `on_step` may return
  // false to stop it.
  using OnStep = std::function<bool(const Progress&)>;
  FitResult Fit(const Dataset& data, const OnStep& on_step = {});
  FitResult Fit(const Dataset& data, const Dataset& validation, const OnStep& on_step = {});
  // Has the running Fit(), or else the next, return within a micro-batch and with no step half
  // done. Safe from any thread, and from a signal handler.
  void Cancel();
  // A quantised model is judged as it trains, unrounded.
  Metrics Evaluate(const Dataset& data);

  // One update, on arrays [samples, ...] in the order of slots(), with up to a batch of samples.
  // Returns the loss before the update. After the first step it allocates nothing.
  //
  // With EvalOptions::keep_predictions, `predictions` may hold a buffer for each target. Each that
  // is not empty is filled with that output, as float32.
  using Buffers = std::span<const std::span<std::byte>>;
  double Step(std::span<const ArrayView> batch, Buffers predictions = {});
  // The same with no update, on any number of samples.
  Metrics Evaluate(std::span<const ArrayView> batch, Buffers predictions = {});
  // The part of the latest of those losses that belongs to the target in `slot`.
  double LatestLoss(int slot) const;
  const std::vector<BatchSlot>& slots() const;

  // The peak rate from here on.
  void SetLearningRate(double rate);

  // Weights go by name, in the shape and order in which the file stores them. They are read as
  // float32, and written from any type.
  std::vector<std::string> TrainableNames() const;
  Shape WeightShape(const std::string& name) const;
  Array ReadWeights(const std::string& name);
  void ReadWeights(const std::string& name, std::span<std::byte> target);  // of their exact size
  void WriteWeights(const std::string& name, const ArrayView& values);

  // These need TrainOptions::keep_gradients. The first and the last together are a Step().
  double ComputeGradients(std::span<const ArrayView> batch);
  Array ReadGradients(const std::string& name);
  void WriteGradients(const std::string& name, const ArrayView& values);
  void ApplyGradients();

  // The original file with the trained weights, written atomically. It may replace the original.
  // A quantised model is requantised, with the ranges that it shows on samples that it has trained
  // on.
  void Save(const std::string& path, const SaveOptions& options = {});
  // Gives it those samples, for weights that were written or loaded and not trained here.
  void Calibrate(const Dataset& data);

  // The weights, the optimizer's state and the place in the latest Fit(), written atomically. It
  // may be called from `on_step`.
  void SaveCheckpoint(const std::string& path);
  // Restores them, so that the next Fit() continues that run, and returns its result so far. If the
  // file is damaged, or is of another model or other options, it throws and changes nothing.
  FitResult LoadCheckpoint(const std::string& path);
  // Restores only the weights and the optimizer's state, so the batch, the loss and the rate may
  // differ. It also reads onert's checkpoints, where the place of each weight in them is certain.
  void ImportCheckpoint(const std::string& path);

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

// The shapes that one sample of `data` gives the model's inputs. They must agree with `given`.
InputShapes InputShapesOf(const Model& model, const Dataset& data, const InputShapes& given = {});

Metrics Evaluate(const Model& model, const Dataset& data, const EvalOptions& options = {});

}  // namespace snugfit
