#include "capi/training_metadata.h"

#include <capi/training_metadata_generated.h>

#include <set>

#include "base/fail.h"

namespace snugfit::capi {
namespace {

const fb::Training& Verified(std::span<const std::byte> bytes) {
  flatbuffers::Verifier verifier(reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size());
  if (fb::VerifyTrainingBuffer(verifier)) {
    const fb::Training& table = *fb::GetTraining(bytes.data());
    if (static_cast<uint8_t>(table.optimizer()) <= static_cast<uint8_t>(fb::Optimizer::MAX) &&
        static_cast<uint8_t>(table.loss()) <= static_cast<uint8_t>(fb::Loss::MAX) &&
        static_cast<uint8_t>(table.reduction()) <= static_cast<uint8_t>(fb::Reduction::MAX) &&
        table.batch_size() >= 0) {
      return table;
    }
  }
  Reject("the model's {} metadata is damaged", kTrainingMetadata);
}

float LearningRateOf(const fb::Training& table) {
  if (const fb::Sgd* sgd = table.optimizer_options_as_Sgd()) return sgd->learning_rate();
  const fb::Adam* adam = table.optimizer_options_as_Adam();
  return adam != nullptr ? adam->learning_rate() : 0;
}

std::vector<int> OperatorsOf(const fb::Training& table, int operator_count) {
  if (table.trainable_operators() == nullptr) return {};
  const std::set<int> operators(table.trainable_operators()->begin(),
                                table.trainable_operators()->end());
  for (const int index : operators) {
    if (index >= 0 && index < operator_count) continue;
    Reject("the model's {} metadata trains operator {}, but it has {}", kTrainingMetadata, index,
           operator_count);
  }
  return {operators.begin(), operators.end()};
}

}  // namespace

TrainingSetup ReadTrainingMetadata(const Model& model) {
  const std::optional<std::vector<std::byte>> bytes = model.ReadMetadata(kTrainingMetadata);
  if (!bytes) return {};
  const fb::Training& table = Verified(*bytes);
  TrainingSetup setup{.learning_rate = LearningRateOf(table),
                      .batch = static_cast<uint32_t>(table.batch_size()),
                      .loss = table.loss() == fb::Loss::MEAN_SQUARED_ERROR
                                  ? NNFW_TRAIN_LOSS_MEAN_SQUARED_ERROR
                                  : NNFW_TRAIN_LOSS_CATEGORICAL_CROSSENTROPY,
                      .reduction = table.reduction() == fb::Reduction::SUM
                                       ? NNFW_TRAIN_LOSS_REDUCTION_SUM
                                       : NNFW_TRAIN_LOSS_REDUCTION_SUM_OVER_BATCH_SIZE,
                      .optimizer = table.optimizer() == fb::Optimizer::SGD
                                       ? NNFW_TRAIN_OPTIMIZER_SGD
                                       : NNFW_TRAIN_OPTIMIZER_ADAM,
                      .operators = OperatorsOf(table, model.operator_count())};
  setup.takes_labels = table.loss() == fb::Loss::SPARSE_CROSS_ENTROPY;
  return setup;
}

std::vector<std::byte> EncodeTrainingMetadata(const TrainingSetup& setup) {
  const SNUGFIT_LOSS loss = setup.chosen_loss();
  if (setup.own_optimizer || setup.trainables || setup.label_smoothing != 0 ||
      loss == SNUGFIT_LOSS_BINARY_CROSS_ENTROPY) {
    Reject("{} cannot hold the optimizer, loss or trainables chosen through nnfw_snugfit.h",
           kTrainingMetadata);
  }
  const bool sgd = setup.optimizer == NNFW_TRAIN_OPTIMIZER_SGD;
  const fb::Loss stored_loss =
      loss == SNUGFIT_LOSS_MEAN_SQUARED_ERROR ? fb::Loss::MEAN_SQUARED_ERROR
      : loss == SNUGFIT_LOSS_CROSS_ENTROPY    ? fb::Loss::CROSS_ENTROPY
                                              : fb::Loss::SPARSE_CROSS_ENTROPY;
  flatbuffers::FlatBufferBuilder builder;
  const flatbuffers::Offset<void> optimizer_options =
      sgd ? fb::CreateSgd(builder, setup.learning_rate).Union()
          : fb::CreateAdam(builder, setup.learning_rate, kOnertAdam.beta1, kOnertAdam.beta2,
                           kOnertAdam.epsilon)
                .Union();
  // Every loss's options are left at their defaults, so one empty table serves for each.
  const flatbuffers::Offset<void> loss_options = fb::CreateMeanSquaredError(builder).Union();
  const auto operators = builder.CreateVector(setup.operators);
  fb::FinishTrainingBuffer(
      builder, fb::CreateTraining(
                   builder, /*version=*/0, sgd ? fb::Optimizer::SGD : fb::Optimizer::ADAM,
                   sgd ? fb::OptimizerOptions::Sgd : fb::OptimizerOptions::Adam, optimizer_options,
                   stored_loss, static_cast<fb::LossOptions>(static_cast<int>(stored_loss) + 1),
                   loss_options, /*epochs=*/0, static_cast<int32_t>(setup.batch),
                   setup.reduction == NNFW_TRAIN_LOSS_REDUCTION_SUM ? fb::Reduction::SUM
                                                                    : fb::Reduction::MEAN,
                   operators));
  const auto bytes = std::as_bytes(std::span(builder.GetBufferPointer(), builder.GetSize()));
  return {bytes.begin(), bytes.end()};
}

}  // namespace snugfit::capi
