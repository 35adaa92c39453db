#include "train/loss.h"

#include <numeric>

#include "base/fail.h"
#include "graph/ops/elementwise.h"
#include "graph/ops/indexing.h"
#include "graph/ops/movement.h"
#include "graph/ops/reduce.h"
#include "graph/ops/softmax.h"

namespace snugfit {
namespace {

// An output's final activation, behind the nodes that only rearrange it.
class Ending {
 public:
  explicit Ending(Value output) : activated_(output) {
    while (
        activated_.ProducedBy<op::Reshape>() != nullptr ||
        activated_.ProducedBy<op::Transpose>() != nullptr ||
        (activated_.ProducedBy<op::Cast>() != nullptr && IsFloat(activated_.operand(0).dtype()))) {
      rearranged_.push_back(activated_);
      activated_ = activated_.operand(0);
    }
  }

  bool softmax() const { return activated_.ProducedBy<op::Softmax>() != nullptr; }
  bool sigmoid() const {
    const auto* unary = activated_.ProducedBy<op::Unary>();
    return unary != nullptr && unary->kind == UnaryKind::kSigmoid;
  }
  Value activated() const { return activated_; }
  Value logits() const { return softmax() || sigmoid() ? activated_.operand(0) : activated_; }

  // From the shape of the activation to that of the output, and back.
  Value AsOutput(Value x) const {
    for (auto step = rearranged_.rbegin(); step != rearranged_.rend(); ++step) {
      const auto* transpose = step->ProducedBy<op::Transpose>();
      x = transpose != nullptr ? Transpose(x, transpose->permutation) : Reshape(x, step->shape());
    }
    return x;
  }
  Value AsActivation(Value x) const {
    for (const Value& step : rearranged_) {
      const auto* transpose = step.ProducedBy<op::Transpose>();
      x = transpose != nullptr ? Transpose(x, InversePermutation(transpose->permutation))
                               : Reshape(x, step.operand(0).shape());
    }
    return x;
  }

 private:
  Value activated_;
  Values rearranged_;  // from the output backward
};

Value AsRows(Value x) { return Reshape(x, {-1, x.rank() == 0 ? 1 : x.dim(-1)}); }

Value OneHot(Value labels, int64_t classes) {
  std::vector<int32_t> numbers(classes);
  std::iota(numbers.begin(), numbers.end(), 0);
  const Value all = labels.graph().AddConstant(Array({1, classes}, numbers));
  return Cast(Equal(Reshape(labels, {-1, 1}), all), DType::kFloat32);
}

// Each element's loss, for the losses that compare element by element.
Value ElementLosses(Loss loss, bool on_logits, Value scores, Value truth) {
  if (loss == Loss::kMeanSquaredError) {
    const Value error = scores - truth;
    return error * error;
  }
  if (on_logits) return Unary(UnaryKind::kSoftplus, scores) - scores * truth;
  const auto log = [](Value p) { return Unary(UnaryKind::kLog, Clamp(p, 1e-30F)); };
  return -(truth * log(scores) + (1 - truth) * log(1 - scores));
}

Value ClassWeights(Graph& graph, const LossOptions& options) {
  return graph.AddConstant(Array({std::ssize(options.class_weights)}, options.class_weights));
}

// 1 for each row whose label counts, and 0 for the others.
Value Counted(Value labels) {
  return Cast(Less(Scalar(labels, kIgnoredLabel), Reshape(labels, {-1, 1})), DType::kFloat32);
}

Value Smoothed(Value truth, double smoothing, int64_t classes) {
  return truth * (1 - smoothing) + smoothing / static_cast<double>(classes);
}

// -sum(weight * truth * log(softmax(scores))), over the classes.
Value DistributionLosses(Value scores, Value truth, const LossOptions& options) {
  if (!options.class_weights.empty()) truth = truth * ClassWeights(scores.graph(), options);
  return -(truth * LogSoftmax(scores));
}

Value LabelLossSum(Value scores, Value labels, const LossOptions& options) {
  Value losses = scores.graph().ApplyOne(op::CrossEntropy{}, {scores, labels});
  if (!options.class_weights.empty()) {
    losses = losses * Gather(ClassWeights(scores.graph(), options), Clamp(labels, 0), 0);
  }
  const Value sum = ReduceAll(ReduceKind::kSum, losses);
  if (options.smoothing == 0) return sum;
  const Value uniform = Counted(labels) * (options.smoothing / static_cast<double>(scores.dim(-1)));
  return sum * (1 - options.smoothing) +
         ReduceAll(ReduceKind::kSum, DistributionLosses(scores, uniform, options));
}

Value WeightedElementLosses(Loss loss, bool on_logits, Value scores, Value truth,
                            const LossOptions& options) {
  const Value losses =
      ElementLosses(loss, on_logits, scores, Smoothed(truth, options.smoothing, 2));
  const std::vector<float>& weights = options.class_weights;
  return weights.empty() ? losses : losses * (truth * (weights[1] - weights[0]) + weights[0]);
}

void RequireSuitable(const LossOptions& options, Loss loss, int64_t classes,
                     const std::string& name) {
  const std::vector<float>& weights = options.class_weights;
  if (!(options.smoothing >= 0 && options.smoothing < 1)) {
    Reject("label smoothing is from 0 to under 1, not {}", options.smoothing);
  }
  if (loss == Loss::kMeanSquaredError && (options.smoothing > 0 || !weights.empty())) {
    Reject("output '{}' has a squared error, which takes no label smoothing or class weights",
           name);
  }
  if (loss == Loss::kBinaryCrossEntropy) classes = 2;
  if (!weights.empty() && std::ssize(weights) != classes) {
    Reject("there are {} class weights, but output '{}' has {} classes", weights.size(), name,
           classes);
  }
  for (const float weight : weights) {
    if (!(weight >= 0 && weight < kInfinity)) Reject("a class weight cannot be {}", weight);
  }
}

}  // namespace

Loss DefaultLoss(Value output, TargetForm form) {
  const Ending ending(output);
  if (form.class_axis || ending.softmax()) return Loss::kCrossEntropy;
  return ending.sigmoid() ? Loss::kBinaryCrossEntropy : Loss::kMeanSquaredError;
}

LossTerm AddLoss(Value output, const std::string& name, TargetForm form,
                 const LossOptions& options) {
  if (!IsFloat(output.dtype()) || output.type().elements() == 0) {
    Reject("output '{}' is {}, which cannot have a loss", name, ToString(output.type()));
  }
  Graph& graph = output.graph();
  const Ending ending(output);
  const Loss loss = options.loss.value_or(DefaultLoss(output, form));
  if (loss == Loss::kBinaryCrossEntropy && ending.softmax() &&
      ending.activated().ProducedBy<op::Softmax>()->log) {
    Reject("output '{}' ends in a log-softmax, which binary cross-entropy cannot take", name);
  }
  const bool on_logits =
      loss == Loss::kCrossEntropy || (loss == Loss::kBinaryCrossEntropy && !ending.softmax());
  Value scores = Cast(on_logits ? ending.logits() : ending.activated(), DType::kFloat32);

  Shape shape = output.shape();
  if (form.class_axis) shape.erase(shape.begin() + *form.class_axis);
  const Value target =
      graph.AddInput(name, {form.class_axis ? DType::kInt32 : DType::kFloat32, shape});
  Value truth = target;
  if (form.class_axis) {
    if (ending.softmax() && scores.dim(-1) != output.dim(*form.class_axis)) {
      Reject("the labels for '{}' pick from {} classes, but its softmax is over {}", name,
             output.dim(*form.class_axis), scores.dim(-1));
    }
    scores = AsRows(MoveAxis(ending.AsOutput(scores), *form.class_axis, -1));
    truth = Reshape(target, {-1});
  } else if (ending.softmax()) {
    scores = AsRows(scores);
    truth = AsRows(ending.AsActivation(target));
  } else {
    scores = AsRows(ending.AsOutput(scores));
    truth = AsRows(target);
  }

  const int64_t classes = scores.dim(-1);
  RequireSuitable(options, loss, classes, name);
  Value losses = scores;
  if (loss == Loss::kCrossEntropy) {
    if (classes < 2) Reject("output '{}' has one class; use binary cross-entropy for it", name);
    losses = form.class_axis
                 ? LabelLossSum(scores, truth, options)
                 : DistributionLosses(scores, Smoothed(truth, options.smoothing, classes), options);
  } else if (form.class_axis) {
    losses = WeightedElementLosses(loss, on_logits, scores, OneHot(truth, classes), options) *
             Counted(truth);
  } else {
    losses = WeightedElementLosses(loss, on_logits, scores, truth, options);
  }
  const int64_t terms = scores.dim(0) * (loss == Loss::kCrossEntropy ? 1 : classes);
  return {loss,
          target,
          losses.rank() == 0 ? losses : ReduceAll(ReduceKind::kSum, losses),
          terms,
          scores,
          truth,
          on_logits ? 0.0F : 0.5F};
}

TargetForm GuessTargetForm(Value output, std::optional<Loss> loss) {
  const Ending ending(output);
  if (output.rank() == 0 || output.dim(-1) < 2) return {};
  const bool classifies = ending.softmax() ? ending.activated().dim(-1) == output.dim(-1)
                                           : !ending.sigmoid() && output.rank() <= 2;
  const bool labels =
      loss ? *loss == Loss::kCrossEntropy && (classifies || !ending.softmax()) : classifies;
  return {labels ? std::optional(output.rank() - 1) : std::nullopt};
}

}  // namespace snugfit
