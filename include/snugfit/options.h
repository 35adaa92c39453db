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

struct EvalOptions {
  int64_t batch = 32;
  // Left open: cross-entropy for class labels or a final softmax, binary cross-entropy for a final
  // sigmoid, and else the mean squared error.
  std::optional<Loss> loss;
  InputShapes shapes;
  RuntimeOptions runtime;
};

struct TrainOptions : EvalOptions {
  // A named optimizer is PyTorch's, with nothing added. Left open, it is the default recipe: Adam
  // with warm-up, cosine decay and steps scaled to each layer's input.
  std::optional<Optimizer> optimizer;
  std::optional<double> learning_rate;  // 3e-3 for the recipe, else 1e-3
  std::optional<RateSchedule> schedule;
  double momentum = 0;                 // of SGD
  std::optional<double> weight_decay;  // 0.01 for AdamW, else 0
  std::optional<double> clip_norm;     // of the whole gradient

  // "all", "head", "bias", "norm", "last:N", or comma-separated patterns for weight or layer names.
  std::string trainable = "all";

  // `steps` overrides `epochs`. With neither: 3 epochs, or as many as make 300 steps.
  std::optional<int64_t> epochs;
  std::optional<int64_t> steps;
  bool shuffle = true;
  uint64_t seed = 0;
};

}  // namespace snugfit
