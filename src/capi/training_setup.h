#pragma once

#include <optional>

#include "capi/entry_point.h"
#include "nnfw/nnfw_snugfit.h"

namespace snugfit::capi {

// What the file's metadata and the caller have said about training.
struct TrainingSetup {
  float learning_rate = 0;
  uint32_t batch = 0;
  NNFW_TRAIN_LOSS loss = NNFW_TRAIN_LOSS_UNDEFINED;
  NNFW_TRAIN_LOSS_REDUCTION reduction = NNFW_TRAIN_LOSS_REDUCTION_UNDEFINED;
  NNFW_TRAIN_OPTIMIZER optimizer = NNFW_TRAIN_OPTIMIZER_UNDEFINED;
  std::vector<int> operators;  // that train, ascending
  bool takes_labels = false;   // for the cross-entropy; only metadata can say so

  // From nnfw_snugfit.h. They take the place of the above.
  std::optional<SNUGFIT_LOSS> own_loss;
  float label_smoothing = 0;
  std::optional<snugfit_optimizer> own_optimizer;
  std::optional<std::string> trainables;
  bool keeps_outputs = true;

  // Throws, and changes nothing, if a field is undefined or out of range.
  void SetInfo(const nnfw_train_info& info, int operator_count);
  nnfw_train_info Info(int operator_count) const;

  // Throws if something is still unsaid.
  TrainOptions Options(const EntryPoint& entry, const RuntimeOptions& runtime) const;
  SNUGFIT_LOSS chosen_loss() const;
};

// onert's Adam is that of Keras.
inline constexpr AdamConstants kOnertAdam = {.epsilon = 1e-7, .epsilon_before_correction = true};

}  // namespace snugfit::capi
