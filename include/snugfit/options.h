#pragma once

#include <map>
#include <optional>
#include <string>

#include "snugfit/allocation.h"
#include "snugfit/array.h"
#include "snugfit/precision.h"
#include "snugfit/profiler.h"

namespace snugfit {

// Input shapes by tensor or signature name, for axes that the file leaves open.
using InputShapes = std::map<std::string, Shape>;

struct RuntimeOptions {
  // 0 takes what the process's affinity and its cgroup allow.
  int threads = 0;
  // All that the library may add to the process's resident memory, plus `host_bytes`. Without it,
  // the limit is what the machine or its cgroup has free.
  std::optional<int64_t> memory_budget_bytes;
  // The part of the budget that the caller uses itself.
  int64_t host_bytes = 0;
  Planner planner = Planner::kBest;
  Precision precision = Precision::kFloat32;
  // The samples that go through the network at once. Left open, the cost model chooses.
  std::optional<int64_t> micro_batch;
  // Is told of every kernel call, and must outlive what it is given to.
  Profiler* profiler = nullptr;
};

// The number of threads that the options stand for.
int ThreadsOf(const RuntimeOptions& options);

enum class Loss { kCrossEntropy, kBinaryCrossEntropy, kMeanSquaredError };
enum class Optimizer { kSgd, kAdam, kAdamW };
enum class RateSchedule { kConstant, kCosine };
// A target holds class labels, or values in the shape of its output.
enum class TargetKind { kLabels, kValues };

struct EvalOptions {
  int64_t batch = 32;
  // Left open: cross-entropy for class labels or a final softmax, binary cross-entropy for a final
  // sigmoid, and else the mean squared error.
  std::optional<Loss> loss;
  // For a trainer that is given no data. Left open, classifiers take labels.
  std::optional<TargetKind> targets;
  // For both cross-entropies. Each target moves this share of the way to the uniform one.
  double label_smoothing = 0;
  // One for each class, as in PyTorch; for binary cross-entropy, one for no and one for yes.
  std::vector<double> class_weights;
  // Instead, weighs each class by the inverse of its share of the data's labels.
  bool balance_classes = false;
  // The samples' losses are summed, and not averaged.
  bool sum_over_batch = false;
  // Lets a trainer's steps give the model's outputs, which must then be held whole.
  bool keep_predictions = false;
  InputShapes shapes;
  RuntimeOptions runtime;
};

struct AdamConstants {
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-8;
  // Adds epsilon to the root of the second moment before its bias correction, as Keras does.
  bool epsilon_before_correction = false;
};

struct TrainOptions : EvalOptions {
  // A named optimizer is PyTorch's, with nothing added. Left open, it is the default recipe: Adam
  // with warm-up, cosine decay, clipping and steps scaled to each layer's input.
  std::optional<Optimizer> optimizer;
  // Left open, Fit() finds one by a short probe.
  std::optional<double> learning_rate;
  std::optional<RateSchedule> schedule;
  std::optional<int64_t> warm_up_steps;  // a tenth of the run for the recipe's cosine, else 0
  AdamConstants adam;
  double momentum = 0;                 // of SGD
  std::optional<double> weight_decay;  // 0.01 for AdamW, else 0
  std::optional<double> clip_norm;     // of the whole gradient: 1 for the recipe, else 0, for none

  // "all", "head", "bias", "norm", "last:N", or comma-separated patterns for weight or layer names.
  std::string trainable = "all";
  // Narrows that to the weights of these operators, by their place in the file. If they have none,
  // steps only measure the loss.
  std::optional<std::vector<int>> trainable_nodes;
  // Lets gradients be read and written, for the memory of one more copy of the trained weights.
  bool keep_gradients = false;
  // Whether Fit() may compute the frozen layers before the first trainable one just once a sample.
  bool cache_front = true;

  // `steps` overrides `epochs`. With neither: 3 epochs, or as many as make 300 steps.
  std::optional<int64_t> epochs;
  std::optional<int64_t> steps;
  bool shuffle = true;
  uint64_t seed = 0;

  // The share of the data that Fit() holds out when it is given none to validate on. Left open: a
  // tenth of 100 samples or more for the default recipe, and none for a named optimizer.
  std::optional<double> validation_split;
  // Stops after this many epochs without a better validation.
  std::optional<int64_t> patience;
  // Whether Fit() ends on the weights that validated best, or on the last.
  bool keep_best = true;
};

}  // namespace snugfit
