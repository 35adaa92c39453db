// The functions of nnfw_experimental.h for Samsung's on-device compilers. They answer as onert does
// where those are not installed.

#include "capi/call.h"
#include "nnfw/nnfw_experimental.h"

using namespace snugfit;
using namespace snugfit::capi;

namespace {

constexpr int kCanCompile = kHasModel & ~kRunning;
constexpr const char* kNoCompilers = "it needs Samsung's on-device compilers, which snugfit lacks";

}  // namespace

NNFW_STATUS nnfw_set_quantization_type(nnfw_session* session, NNFW_QUANTIZE_TYPE qtype) {
  return Call(session, kCanCompile, [&] {
    if (qtype < NNFW_QUANTIZE_TYPE_U8_ASYM || qtype > NNFW_QUANTIZE_TYPE_WO_I16_SYM) {
      throw StatusError(NNFW_STATUS_INVALID_STATE, "that is no type to quantize to");
    }
  });
}

NNFW_STATUS nnfw_set_quantized_model_path(nnfw_session* session, const char* path) {
  return Call(session, kCanCompile, [&] { NotNull(path); });
}

NNFW_STATUS nnfw_quantize(nnfw_session* session) {
  return Call(session, kCanCompile,
              [] { throw StatusError(NNFW_STATUS_INVALID_STATE, kNoCompilers); });
}

NNFW_STATUS nnfw_set_codegen_model_path(nnfw_session* session, const char* path) {
  return Call(session, kCanCompile, [&] { NotNull(path); });
}

NNFW_STATUS nnfw_codegen(nnfw_session* session, const char* target, NNFW_CODEGEN_PREF /*pref*/) {
  return Call(session, kCanCompile,
              [&] { Reject("for the target '{}' {}", NotNull(target), kNoCompilers); });
}

NNFW_STATUS nnfw_set_odc_param_minmax_records_count(nnfw_session* session,
                                                    int /*minmax_records_count*/) {
  return Call(session, kCanCompile, [] { Reject("{}", kNoCompilers); });
}

NNFW_STATUS nnfw_odc_delete_minmax_file(nnfw_session* session) {
  return Call(session, kAnyState & ~kRunning, [] { Reject("{}", kNoCompilers); });
}

NNFW_STATUS nnfw_run_with_auto_compilation(nnfw_session* session, const char* target,
                                           NNFW_CODEGEN_PREF /*pref*/) {
  return Call(session, kCanRun,
              [&] { Reject("for the target '{}' {}", NotNull(target), kNoCompilers); });
}
