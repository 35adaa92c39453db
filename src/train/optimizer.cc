#include "train/optimizer.h"

#include <cmath>
#include <limits>
#include <numbers>

#include "base/fail.h"
#include "graph/ops/elementwise.h"
#include "graph/ops/indexing.h"
#include "graph/ops/movement.h"

namespace snugfit {
namespace {

void RequireNonNegative(double value, std::string_view what) {
  if (!(value >= 0 && value <= std::numeric_limits<float>::max()))
    Reject("the {} cannot be {}", what, value);
}

bool IsZeros(Value value) {
  if (value.ProducedBy<op::Broadcast>() == nullptr) return false;
  while (value.ProducedBy<op::Broadcast>() != nullptr ||
         value.ProducedBy<op::Reshape>() != nullptr) {
    value = value.operand(0);
  }
  const Tensor& tensor = value.graph().tensors[value.id()];
  return tensor.kind == TensorKind::kConstant && ReadConstant(tensor) == Array::Zeros(tensor.type);
}

Value Accumulate(Value gradient) {
  const auto* scatter = gradient.ProducedBy<op::Scatter>();
  if (scatter != nullptr && scatter->mode == ScatterMode::kAdd && scatter->gather.axis == 0 &&
      IsZeros(gradient.operand(0))) {
    return gradient.graph().ApplyOne(op::AccumulateRows{gradient.shape()},
                                     {gradient.operand(1), gradient.operand(2)});
  }
  return gradient.graph().ApplyOne(op::Accumulate{}, {gradient});
}

// The momentum of an update that forgets at once and moves nothing is the gradient, in the layout
// of the weights.
Value KeepGradient(Value weights, Value gradient) {
  Graph& graph = weights.graph();
  const Value kept = graph.AddTensor({Format("{} (gradient)", graph.current_origin.name),
                                      weights.type(), TensorKind::kState, Role::kGradient});
  const Value standstill = graph.AddConstant(Array({1, 4}, std::vector<float>{0, 1, 1, 0}));
  graph.Apply(op::Update{}, {weights, gradient, standstill, Scalar(weights, 1), kept});
  return kept;
}

}  // namespace

void RequireLearningRate(double rate) { RequireNonNegative(rate, "learning rate"); }

UpdateRule::UpdateRule(const TrainOptions& options)
    : is_recipe_(!options.optimizer),
      optimizer_(options.optimizer.value_or(Optimizer::kAdam)),
      schedule_(
          options.schedule.value_or(is_recipe_ ? RateSchedule::kCosine : RateSchedule::kConstant)),
      warm_up_steps_(options.warm_up_steps),
      adam_(options.adam),
      keeps_gradients_(options.keep_gradients),
      weight_decay_(options.weight_decay.value_or(optimizer_ == Optimizer::kAdamW ? 0.01 : 0)),
      momentum_(options.momentum),
      clip_norm_(options.clip_norm.value_or(is_recipe_ ? 1 : 0)) {
  RequireLearningRate(options.learning_rate.value_or(0));
  RequireNonNegative(static_cast<double>(warm_up_steps_.value_or(0)), "number of warm-up steps");
  if (!(std::min(adam_.beta1, adam_.beta2) >= 0 && adam_.beta1 < 1 && adam_.beta2 < 1 &&
        adam_.epsilon > 0)) {
    Reject("Adam needs betas from 0 to under 1, and a positive epsilon");
  }
  RequireNonNegative(weight_decay_, "weight decay");
  RequireNonNegative(momentum_, "momentum");
  RequireNonNegative(clip_norm_, "clipping norm");
  if (momentum_ != 0 && optimizer_ != Optimizer::kSgd) Reject("momentum needs the optimizer sgd");
}

void UpdateRule::AddUpdates(Graph& graph, const std::vector<TensorId>& trainables,
                            const std::map<TensorId, Value>& gradients) const {
  const Value rates =
      graph.AddInput("rates", {DType::kFloat32, {std::ssize(trainables), 4}}, TensorKind::kSetting);
  graph.current_role = Role::kGradient;
  Values totals;
  std::vector<int64_t> rows;
  for (int64_t row = 0; row < std::ssize(trainables); ++row) {
    const auto gradient = gradients.find(trainables[row]);
    if (gradient == gradients.end()) continue;
    graph.current_origin = {.name = graph.tensors[trainables[row]].name};
    totals.push_back(Accumulate(gradient->second));
    if (keeps_gradients_) totals.back() = KeepGradient(graph.value(trainables[row]), totals.back());
    rows.push_back(row);
  }
  if (totals.empty()) Reject("no weight that was chosen for training affects the loss");
  graph.current_origin = {};
  const Value scale = clip_norm_ > 0
                          ? graph.ApplyOne(op::ClipScale{static_cast<float>(clip_norm_)}, totals)
                          : Scalar(rates, 1);

  const bool sgd = optimizer_ == Optimizer::kSgd;
  const op::Update update =
      sgd ? op::Update{static_cast<float>(momentum_)}
          : op::Update{static_cast<float>(adam_.beta1), static_cast<float>(adam_.beta2),
                       static_cast<float>(adam_.epsilon)};
  const int moments = !sgd ? 2 : momentum_ != 0 ? 1 : 0;
  for (size_t i = 0; i < totals.size(); ++i) {
    const Value weights = graph.value(trainables[rows[i]]);
    graph.current_origin = {.name = graph.tensors[weights.id()].name};
    Values inputs = {weights, totals[i], Slice(rates, 0, {rows[i], 1}), scale};
    for (int moment = 1; moment <= moments; ++moment) {
      inputs.push_back(graph.AddTensor({Format("{} (moment {})", graph.current_origin.name, moment),
                                        weights.type(), TensorKind::kState, Role::kTrainable}));
    }
    graph.Apply(update, inputs);
  }
  graph.current_origin = {};
  graph.current_role = Role::kActivation;
}

UpdateRates UpdateRule::RatesAt(int64_t updates, double rate) const {
  UpdateRates rates{.step_size = static_cast<float>(rate)};
  if (optimizer_ != Optimizer::kSgd) {
    const auto correction = [t = static_cast<double>(updates + 1)](double beta) {
      return 1 - std::pow(static_cast<float>(beta), t);  // of the beta that the kernel uses
    };
    const double second = correction(adam_.beta2);
    const bool late = adam_.epsilon_before_correction;
    rates.step_size =
        static_cast<float>(rate * (late ? std::sqrt(second) : 1) / correction(adam_.beta1));
    rates.variance_scale = late ? 1 : static_cast<float>(1 / second);
  }
  if (optimizer_ == Optimizer::kAdamW) {
    rates.shrink = static_cast<float>(1 - rate * weight_decay_);
  } else {
    rates.l2 = static_cast<float>(weight_decay_);
  }
  return rates;
}

double UpdateRule::ScheduleFactor(int64_t step, int64_t steps) const {
  const int64_t warm_up = warm_up_steps_.value_or(is_recipe_ && decays() ? steps / 10 : 0);
  if (step < warm_up) return static_cast<double>(step + 1) / static_cast<double>(warm_up);
  if (!decays() || steps <= warm_up) return 1;
  const double done = static_cast<double>(step - warm_up) / static_cast<double>(steps - warm_up);
  return (1 + std::cos(std::numbers::pi * std::min(done, 1.0))) / 2;
}

}  // namespace snugfit
