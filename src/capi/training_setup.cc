#include "capi/training_setup.h"

#include <cmath>
#include <ranges>

#include "base/fail.h"

namespace snugfit::capi {
namespace {

// Each of onert's three choices has the values 1 and 2.
void RequireChosen(int value, std::string_view what) {
  if (value != 1 && value != 2) Reject("the {} is undefined ({})", what, value);
}

std::vector<int> LastOperators(int count, int operator_count) {
  return {std::from_range, std::views::iota(operator_count - count, operator_count)};
}

void ChooseLoss(const TrainingSetup& setup, TrainOptions& options) {
  if (!setup.own_loss) RequireChosen(setup.loss, "loss");
  RequireChosen(setup.reduction, "loss's reduction");
  const SNUGFIT_LOSS loss = setup.chosen_loss();
  options.loss = loss == SNUGFIT_LOSS_MEAN_SQUARED_ERROR     ? Loss::kMeanSquaredError
                 : loss == SNUGFIT_LOSS_BINARY_CROSS_ENTROPY ? Loss::kBinaryCrossEntropy
                                                             : Loss::kCrossEntropy;
  options.targets =
      loss == SNUGFIT_LOSS_SPARSE_CROSS_ENTROPY ? TargetKind::kLabels : TargetKind::kValues;
  options.label_smoothing = setup.label_smoothing;
  options.sum_over_batch = setup.reduction == NNFW_TRAIN_LOSS_REDUCTION_SUM;
}

void ChooseOptimizer(const TrainingSetup& setup, TrainOptions& options) {
  if (!(setup.learning_rate > 0 && std::isfinite(setup.learning_rate))) {
    Reject("the learning rate must be positive, not {}", setup.learning_rate);
  }
  options.learning_rate = setup.learning_rate;
  if (!setup.own_optimizer) {
    RequireChosen(setup.optimizer, "optimizer");
    options.optimizer =
        setup.optimizer == NNFW_TRAIN_OPTIMIZER_SGD ? Optimizer::kSgd : Optimizer::kAdam;
    options.adam = kOnertAdam;
    return;
  }
  const snugfit_optimizer& own = *setup.own_optimizer;
  options.optimizer = own.kind == SNUGFIT_OPTIMIZER_SGD    ? Optimizer::kSgd
                      : own.kind == SNUGFIT_OPTIMIZER_ADAM ? Optimizer::kAdam
                                                           : Optimizer::kAdamW;
  options.momentum = own.momentum;
  options.weight_decay = own.weight_decay;
  if (own.clip_norm != 0) options.clip_norm = own.clip_norm;
}

// Of one sample, for the inputs that the caller has resized. A shape may count the batch already.
InputShapes ResizedShapes(const EntryPoint& entry, int64_t batch) {
  InputShapes shapes;
  for (size_t index = 0; index < entry.input_types().size(); ++index) {
    const TensorInfo& input = entry.model().inputs()[index];
    Shape shape = entry.input_types()[index].shape;
    if (shape == input.type.shape) continue;
    if (!shape.empty() && shape[0] == batch && input.type.rank() > 0 && input.type.shape[0] <= 1) {
      shape[0] = 1;
    }
    if (shape != input.type.shape) shapes[input.name] = shape;
  }
  return shapes;
}

}  // namespace

void TrainingSetup::SetInfo(const nnfw_train_info& info, int operator_count) {
  if (!own_loss) RequireChosen(info.loss_info.loss, "loss");
  RequireChosen(info.loss_info.reduction_type, "loss's reduction");
  if (!own_optimizer) RequireChosen(info.opt, "optimizer");
  const int count = info.num_of_trainable_ops;
  if (count < NNFW_TRAIN_TRAINABLE_ALL || count > operator_count) {
    Reject("num_of_trainable_ops is from -1 to the model's {}, not {}", operator_count, count);
  }
  operators =
      LastOperators(count == NNFW_TRAIN_TRAINABLE_ALL ? operator_count : count, operator_count);
  learning_rate = info.learning_rate;
  batch = info.batch_size;
  loss = info.loss_info.loss;
  reduction = info.loss_info.reduction_type;
  optimizer = info.opt;
}

nnfw_train_info TrainingSetup::Info(int operator_count) const {
  int count = static_cast<int>(operators.size());
  if (operators != LastOperators(count, operator_count)) {
    count = NNFW_TRAIN_TRAINABLE_INCORRECT_STATE;
  } else if (count > 0 && count == operator_count) {
    count = NNFW_TRAIN_TRAINABLE_ALL;
  }
  return {learning_rate, batch, {loss, reduction}, optimizer, count};
}

SNUGFIT_LOSS TrainingSetup::chosen_loss() const {
  if (own_loss) return *own_loss;
  if (loss == NNFW_TRAIN_LOSS_MEAN_SQUARED_ERROR) return SNUGFIT_LOSS_MEAN_SQUARED_ERROR;
  return takes_labels ? SNUGFIT_LOSS_SPARSE_CROSS_ENTROPY : SNUGFIT_LOSS_CROSS_ENTROPY;
}

TrainOptions TrainingSetup::Options(const EntryPoint& entry, const RuntimeOptions& runtime) const {
  if (batch == 0) Reject("the batch size is 0; nnfw_train_set_traininfo sets it");
  TrainOptions options;
  ChooseLoss(*this, options);
  ChooseOptimizer(*this, options);
  options.batch = batch;
  options.keep_predictions = keeps_outputs;
  options.cache_front = false;
  options.shapes = ResizedShapes(entry, batch);
  options.runtime = runtime;
  // "All" reaches further than the list: into subgraphs, and a package's other models.
  if (trainables) {
    options.trainable = *trainables;
  } else if (std::ssize(operators) < entry.model().operator_count()) {
    options.trainable_nodes = operators;
  }
  return options;
}

}  // namespace snugfit::capi
