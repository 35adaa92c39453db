// The functions of nnfw.h.

#include "nnfw/nnfw.h"

#include <cstring>

#include "capi/call.h"
#include "capi/tensor_info.h"

using namespace snugfit;
using namespace snugfit::capi;

NNFW_STATUS nnfw_create_session(nnfw_session** session) {
  if (session == nullptr) return NNFW_STATUS_UNEXPECTED_NULL;
  *session = nullptr;
  try {
    *session = new nnfw_session;
  } catch (const std::bad_alloc&) {
    return NNFW_STATUS_OUT_OF_MEMORY;
  }
  return NNFW_STATUS_NO_ERROR;
}

NNFW_STATUS nnfw_close_session(nnfw_session* session) {
  if (session == nullptr) return NNFW_STATUS_NO_ERROR;
  const std::unique_ptr<nnfw_session> owned(session);
  return Call(session, kAnyState, [&] { session->SaveTrace(); });
}

// It fails silently, since a message of its own would replace the one that is asked for.
NNFW_STATUS nnfw_get_last_error_message(nnfw_session* session, char* buffer, size_t length) {
  if (session == nullptr || buffer == nullptr) return NNFW_STATUS_UNEXPECTED_NULL;
  return CopyText(session->last_error, buffer, length) ? NNFW_STATUS_NO_ERROR
                                                       : NNFW_STATUS_INSUFFICIENT_OUTPUT_SIZE;
}

NNFW_STATUS nnfw_query_info_u32(nnfw_session* /*session*/, NNFW_INFO_ID id, uint32_t* val) {
  constexpr uint32_t kOnertVersion = 0x01'001f'00;  // 1.31.0
  if (id != NNFW_INFO_ID_VERSION || val == nullptr) return NNFW_STATUS_ERROR;
  *val = kOnertVersion;
  return NNFW_STATUS_NO_ERROR;
}

NNFW_STATUS nnfw_set_workspace(nnfw_session* session, const char* dir) {
  return Call(session, {kCreated, {dir}}, [&] { session->config.Set("WORKSPACE_DIR", dir); });
}

NNFW_STATUS nnfw_load_model_from_file(nnfw_session* session, const char* path) {
  return Call(session, kCreated, [&] {
    if (std::string_view(NotNull(path)).ends_with(".tvn")) {
      Reject("{} is compiled for Samsung's NPUs, which snugfit does not drive", path);
    }
    session->Load(Model::Load(path));
  });
}

NNFW_STATUS nnfw_set_available_backends(nnfw_session* session, const char* backends) {
  return Call(session, kLoaded, [&] {
    constexpr size_t kMostCharacters = 31;
    if (std::strlen(NotNull(backends)) > kMostCharacters) {
      Reject("a list of backends has at most {} characters", kMostCharacters);
    }
    session->config.Set("BACKENDS", backends);
  });
}

NNFW_STATUS nnfw_set_input_layout(nnfw_session* session, uint32_t index, NNFW_LAYOUT layout) {
  return Call(session, kLoaded, [&] { session->entry().SetLayout(Side::kInput, index, layout); });
}

NNFW_STATUS nnfw_set_output_layout(nnfw_session* session, uint32_t index, NNFW_LAYOUT layout) {
  return Call(session, kLoaded, [&] { session->entry().SetLayout(Side::kOutput, index, layout); });
}

NNFW_STATUS nnfw_prepare(nnfw_session* session) {
  return Call(session, kLoaded, [&] { session->Prepare(); });
}

NNFW_STATUS nnfw_input_size(nnfw_session* session, uint32_t* number) {
  return Call(session, kHasModel, [&] { *NotNull(number) = session->CountOf(Side::kInput); });
}

NNFW_STATUS nnfw_output_size(nnfw_session* session, uint32_t* number) {
  return Call(session, kHasModel, [&] { *NotNull(number) = session->CountOf(Side::kOutput); });
}

NNFW_STATUS nnfw_input_tensorinfo(nnfw_session* session, uint32_t index,
                                  nnfw_tensorinfo* tensor_info) {
  return Call(session, kHasModel, [&] {
    NotNull(tensor_info);
    *tensor_info = ToTensorInfo(session->TypeOf(Side::kInput, index));
  });
}

NNFW_STATUS nnfw_output_tensorinfo(nnfw_session* session, uint32_t index,
                                   nnfw_tensorinfo* tensor_info) {
  return Call(session, kHasModel, [&] {
    NotNull(tensor_info);
    *tensor_info = ToTensorInfo(session->TypeOf(Side::kOutput, index));
  });
}

NNFW_STATUS nnfw_set_input_tensorinfo(nnfw_session* session, uint32_t index,
                                      const nnfw_tensorinfo* tensor_info) {
  return Call(session, kHasModel,
              [&] { session->SetInputShape(index, ShapeOf(*NotNull(tensor_info))); });
}

NNFW_STATUS nnfw_set_input(nnfw_session* session, uint32_t index, NNFW_TYPE /*type*/,
                           const void* buffer, size_t length) {
  return Call(session, kCanRun,
              [&] { session->inference().BindInput(index, BufferAt(buffer, length)); });
}

NNFW_STATUS nnfw_set_output(nnfw_session* session, uint32_t index, NNFW_TYPE /*type*/, void* buffer,
                            size_t length) {
  return Call(session, kCanRun,
              [&] { session->inference().BindOutput(index, BufferAt(buffer, length)); });
}

NNFW_STATUS nnfw_run(nnfw_session* session) {
  return Call(session, kCanRun, [&] { session->Run(); });
}

NNFW_STATUS nnfw_run_async(nnfw_session* session) {
  return Call(session, kCanRun, [&] { session->StartRun(); });
}

NNFW_STATUS nnfw_await(nnfw_session* session) {
  return Call(session, kAnyState, [&] { session->FinishRun(); });
}

NNFW_STATUS nnfw_apply_tensorinfo(nnfw_session* session, uint32_t /*index*/,
                                  nnfw_tensorinfo /*tensor_info*/) {
  return Deprecated(session);
}

NNFW_STATUS nnfw_set_op_backend(nnfw_session* session, const char* /*op*/,
                                const char* /*backend*/) {
  return Deprecated(session);
}
