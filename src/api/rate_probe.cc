#include "api/rate_probe.h"

#include <cmath>

#include "graph/ops/attention.h"
#include "graph/ops/matmul.h"
#include "graph/ops/softmax.h"

namespace snugfit {
namespace {

// Where a ramp breaks down depends on its pace, so the pace is fixed unless the run is short.
constexpr int64_t kMostRampSteps = 24;
constexpr int64_t kLeastRampSteps = 8;
// A step of the ramp also evaluates its batch, and the two cost about 1.4 steps.
constexpr int64_t kRunStepsPerRampStep = 14;

constexpr double kAccuracyOfGoodModel = 0.7;

bool HasAttention(const Graph& graph) {
  const std::vector<bool> varies = DependsOnInputs(graph);
  bool has_softmax = false;
  return std::ranges::any_of(graph.nodes, [&](const Node& node) {
    has_softmax |= node.op.As<op::Softmax>() != nullptr;
    return node.op.As<op::Attention>() != nullptr ||
           (has_softmax && node.op.As<op::MatMul>() != nullptr && varies[node.inputs[0]] &&
            varies[node.inputs[1]]);
  });
}

bool IsMatrix(const Shape& shape) {
  return std::ranges::count_if(shape, [](int64_t size) { return size > 1; }) > 1;
}

bool IsGradientDescent(const TrainingStep& step) {
  return step.options().optimizer == Optimizer::kSgd;
}

// Adam moves each weight by about the rate, so a wide layer's output moves the most.
double RateForWidth(const Graph& graph, std::span<const TensorId> weights) {
  constexpr int64_t kInputsOfSmallLayer = 576;
  int64_t inputs = kInputsOfSmallLayer;
  for (const TensorId id : weights) {
    const TensorType& type = graph.tensors[id].type;
    if (IsMatrix(type.shape)) inputs = std::max(inputs, type.elements() / type.shape[0]);
  }
  return 3e-3 * kInputsOfSmallLayer / static_cast<double>(inputs);
}

// An overflow only ends the ramp.
std::optional<double> FiniteLossOfStep(TrainingStep& step, const SampleStream& samples,
                                       int64_t first, int64_t count, double rate) {
  try {
    return step.Run(samples, first, count, rate).loss;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kNonFinite) throw;
    return std::nullopt;
  }
}

// What a ramp did to the loss of each batch, as a share of that under the file's weights.
class LossShares {
 public:
  // Returns whether training still holds together.
  bool Add(double before, double now) {
    constexpr double kMemory = 0.5;
    before_ = kMemory * before_ + before;
    now_ = kMemory * now_ + now;
    const double share = now_ / before_;
    lowest_ = std::min(lowest_, share);
    return share <= lowest_ + 0.25;  // false for NaN too
  }
  bool gained() const { return lowest_ < 0.75; }

 private:
  double before_ = std::numeric_limits<double>::min();
  double now_ = before_;
  double lowest_ = 1;
};

// The rate at which one short ramp breaks varies threefold with its batches, so it counts as much
// as the usual rate does, and no more.
double LearningRate(double breaking, double usual) {
  return std::min(std::sqrt(usual * breaking / 5), breaking / 3);
}

// A good model loses by learning a few samples by heart, so more epochs take it no further than
// three would.
double RefiningRate(double breaking, double usual, double epochs) {
  return std::min(usual / 10 * std::min(1.0, 3 / epochs), breaking / 4);
}

}  // namespace

double UsualRate(const TrainingStep& step) {
  if (IsGradientDescent(step)) return 1e-3;
  const Graph& graph = step.objective().graph;
  const std::vector<TensorId>& ids = step.weights().ids();
  const auto matrices = std::ranges::count_if(
      ids, [&](TensorId id) { return IsMatrix(graph.tensors[id].type.shape); });
  const bool is_one_layer = matrices <= 1 && ids.size() <= 2;
  if (HasAttention(graph) && !is_one_layer) {
    if (matrices <= 1) return 3e-3;
    return step.options().trainable.contains("lora:") ? 1e-3 : 1e-4;
  }
  const double rate = matrices <= 1 ? 0.1 : RateForWidth(graph, ids);
  return step.options().optimizer ? rate / 3 : rate;  // a named optimizer has no warm-up
}

ProbedRate ProbeRate(TrainingStep& step, FunctionRef<SampleStream(int64_t)> epoch,
                     int64_t run_steps) {
  const double usual = UsualRate(step);
  const int64_t steps = std::min(kMostRampSteps, run_steps / kRunStepsPerRampStep);
  if (steps < kLeastRampSteps || !step.is_pristine()) return {usual, 0};

  const int64_t batch = std::min(step.options().batch, epoch(0).order.size());
  const int64_t batches = epoch(0).order.size() / batch;
  std::vector<Metrics> before;
  double accuracy = 0;
  for (int64_t i = 0; i < steps; ++i) {
    before.push_back(step.Evaluate(epoch(i / batches), i % batches * batch, batch));
    accuracy += before.back().accuracy.value_or(0) / static_cast<double>(steps);
  }

  // Plain descent has no scale of its own, so its ramp is wider.
  const double span = IsGradientDescent(step) ? 1000 : 30;
  LossShares shares;
  double rate = 0;
  int64_t taken = 0;
  try {
    for (bool holds = true; holds && taken < steps; ++taken) {
      rate = usual * std::pow(span, 2.0 * static_cast<double>(taken) / (steps - 1.0) - 1);
      const std::optional<double> loss =
          FiniteLossOfStep(step, epoch(taken / batches), taken % batches * batch, batch, rate);
      if (!loss) break;
      holds = shares.Add(before[taken].loss, *loss);
    }
  } catch (...) {
    step.Restart();
    throw;
  }
  step.Restart();
  const bool refines = before[0].accuracy ? accuracy >= kAccuracyOfGoodModel : !shares.gained();
  // Plain descent has no scale of its own, so the ramp is all there is to go by.
  if (IsGradientDescent(step)) return {rate / (refines ? 32 : 8), taken};
  const double epochs = static_cast<double>(run_steps) / static_cast<double>(batches);
  if (refines) return {RefiningRate(rate, usual, epochs), taken};
  // A transformer forgets what it knew at rates that its training loss still gains from.
  const double most = HasAttention(step.objective().graph) ? usual : rate;
  return {std::min(LearningRate(rate, usual), most), taken};
}

}  // namespace snugfit
