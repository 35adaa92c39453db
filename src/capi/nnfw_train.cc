// The functions of nnfw_experimental.h for training.

#include "capi/call.h"
#include "capi/tensor_info.h"
#include "nnfw/nnfw_experimental.h"

using namespace snugfit;
using namespace snugfit::capi;

NNFW_STATUS nnfw_train_get_traininfo(nnfw_session* session, nnfw_train_info* info) {
  return Call(session, kHasModel, [&] {
    *NotNull(info) = session->setup.Info(session->operator_count());
    if (info->num_of_trainable_ops == NNFW_TRAIN_TRAINABLE_INCORRECT_STATE) {
      throw StatusError(NNFW_STATUS_INVALID_STATE,
                        "the operators that the model's metadata trains are not its last ones");
    }
  });
}

NNFW_STATUS nnfw_train_set_traininfo(nnfw_session* session, const nnfw_train_info* info) {
  return Call(session, kLoaded,
              [&] { session->setup.SetInfo(*NotNull(info), session->operator_count()); });
}

NNFW_STATUS nnfw_train_prepare(nnfw_session* session) {
  return Call(session, kLoaded, [&] { session->PrepareTraining(); });
}

NNFW_STATUS nnfw_train_input_tensorinfo(nnfw_session* session, uint32_t index,
                                        nnfw_tensorinfo* info) {
  return Call(session, kCanTrain, [&] {
    NotNull(info);
    *info = ToTensorInfo(session->training().InputType(index));
  });
}

NNFW_STATUS nnfw_train_expected_tensorinfo(nnfw_session* session, uint32_t index,
                                           nnfw_tensorinfo* info) {
  return Call(session, kCanTrain, [&] {
    NotNull(info);
    const Training& training = session->training();
    *info = ToTensorInfo(training.InputType(training.TargetOf(index)));
  });
}

NNFW_STATUS nnfw_train_set_input(nnfw_session* session, uint32_t index, const void* input,
                                 const nnfw_tensorinfo* info) {
  return Call(session, {kCanTrain, {input}},
              [&] { session->training().BindInput(index, input, info); });
}

NNFW_STATUS nnfw_train_set_expected(nnfw_session* session, uint32_t index, const void* expected,
                                    const nnfw_tensorinfo* info) {
  return Call(session, {kCanTrain, {expected}}, [&] {
    Training& training = session->training();
    training.BindInput(training.TargetOf(index), expected, info);
  });
}

NNFW_STATUS nnfw_train_set_output(nnfw_session* session, uint32_t index, NNFW_TYPE /*type*/,
                                  void* buffer, size_t length) {
  return Call(session, kCanTrain,
              [&] { session->training().BindOutput(index, BufferAt(buffer, length)); });
}

NNFW_STATUS nnfw_train(nnfw_session* session, bool update_weights) {
  return Call(session, kCanTrain, [&] { session->Train(update_weights); });
}

NNFW_STATUS nnfw_train_get_loss(nnfw_session* session, uint32_t index, float* loss) {
  return Call(session, {kTrained, {loss}}, [&] { *loss = session->training().LossOf(index); });
}

NNFW_STATUS nnfw_train_export_circle(nnfw_session* session, const char* path) {
  return Call(session, {kTrained, {path}},
              [&] { session->training().trainer().Save(path, {.as_circle = true}); });
}

NNFW_STATUS nnfw_train_export_checkpoint(nnfw_session* session, const char* path) {
  return Call(session, {kTrained, {path}},
              [&] { session->training().trainer().SaveCheckpoint(path); });
}

NNFW_STATUS nnfw_train_import_checkpoint(nnfw_session* session, const char* path) {
  return Call(session, {kCanTrain, {path}},
              [&] { session->training().trainer().ImportCheckpoint(path); });
}
