// The functions of nnfw_experimental.h for inference.

#include "nnfw/nnfw_experimental.h"

#include "capi/call.h"

using namespace snugfit;
using namespace snugfit::capi;

NNFW_STATUS nnfw_register_custom_op_info(nnfw_session* session, const char* id,
                                         custom_kernel_registration_info* info) {
  return Call(session, {kAnyState, {id, info}},
              [&] { session->kernels.insert_or_assign(id, NotNull(info->eval_function)); });
}

NNFW_STATUS nnfw_input_tensorindex(nnfw_session* session, const char* tensorname, uint32_t* index) {
  return Call(session, {kHasModel, {tensorname, index}},
              [&] { *index = session->entry().IndexOf(Side::kInput, tensorname); });
}

NNFW_STATUS nnfw_output_tensorindex(nnfw_session* session, const char* tensorname,
                                    uint32_t* index) {
  return Call(session, {kHasModel, {tensorname, index}},
              [&] { *index = session->entry().IndexOf(Side::kOutput, tensorname); });
}

// Here alone, onert answers a null pointer with a plain error, and before it looks at the state.
NNFW_STATUS nnfw_set_backends_per_operation(nnfw_session* session, const char* backend_settings) {
  return Call(session, backend_settings == nullptr ? kAnyState : kLoaded, [&] {
    if (backend_settings == nullptr) Reject("the settings are null");
    RequireOperatorBackends(backend_settings);
    session->config.Set("OP_BACKEND_MAP", backend_settings);
  });
}

NNFW_STATUS nnfw_set_input_type(nnfw_session* session, uint32_t index, NNFW_TYPE type) {
  return Call(session, kLoaded, [&] { session->entry().SetType(Side::kInput, index, type); });
}

NNFW_STATUS nnfw_set_output_type(nnfw_session* session, uint32_t index, NNFW_TYPE type) {
  return Call(session, kLoaded, [&] { session->entry().SetType(Side::kOutput, index, type); });
}

NNFW_STATUS nnfw_configure_signature(nnfw_session* session, const char* signature) {
  return Call(session, {kLoaded, {signature}}, [&] { session->ConfigureSignature(signature); });
}

NNFW_STATUS nnfw_set_signature_run(nnfw_session* session, const char* signature) {
  return Call(session, {kCanRun, {signature}}, [&] { session->RunSignature(signature); });
}

NNFW_STATUS nnfw_set_prepare_config(nnfw_session* session, NNFW_PREPARE_CONFIG key,
                                    const char* /*value*/) {
  return Call(session, kLoaded, [&] {
    if (key == NNFW_ENABLE_INTERNAL_OUTPUT_ALLOC) {
      session->config.Set("INTERNAL_OUTPUT_ALLOC", "1");
    } else if (key != NNFW_PREPARE_CONFIG_PROFILE) {
      Reject("{} is no NNFW_PREPARE_CONFIG", static_cast<int>(key));
    }
  });
}

NNFW_STATUS nnfw_reset_prepare_config(nnfw_session* session) {
  return Call(session, kLoaded, [] {});
}

NNFW_STATUS nnfw_set_execute_config(nnfw_session* session, NNFW_RUN_CONFIG key,
                                    const char* /*value*/) {
  return Call(session, kCanRun, [&] {
    if (key == NNFW_RUN_CONFIG_TRACE) {
      session->SetTracing(true);
    } else if (key == NNFW_RUN_CONFIG_DUMP_MINMAX) {
      Reject("ranges are recorded for Samsung's on-device quantizer, which snugfit does not have");
    } else if (key != NNFW_RUN_CONFIG_PROFILE) {
      Reject("{} is no NNFW_RUN_CONFIG", static_cast<int>(key));
    }
  });
}

NNFW_STATUS nnfw_reset_execute_config(nnfw_session* session) {
  return Call(session, kCanRun, [&] { session->SetTracing(false); });
}

NNFW_STATUS nnfw_prepare_pipeline(nnfw_session* session, const char* /*map_file_path*/) {
  return Deprecated(session);
}

NNFW_STATUS nnfw_push_pipeline_input(nnfw_session* session, void* /*inputs*/, void* /*lengths*/) {
  return Deprecated(session);
}

NNFW_STATUS nnfw_pop_pipeline_output(nnfw_session* session, void* /*outputs*/) {
  return Deprecated(session);
}
