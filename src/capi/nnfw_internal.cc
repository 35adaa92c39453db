// The functions of nnfw_internal.h.

#include "nnfw/nnfw_internal.h"

#include <array>

#include "capi/call.h"
#include "capi/tensor_info.h"
#include "capi/training_metadata.h"

using namespace snugfit;
using namespace snugfit::capi;

NNFW_STATUS nnfw_load_circle_from_buffer(nnfw_session* session, uint8_t* buffer, size_t size) {
  return Call(session, kCreated,
              [&] { session->Load(Model::FromBytes(BufferAt(NotNull(buffer), size))); });
}

NNFW_STATUS nnfw_set_config(nnfw_session* session, const char* key, const char* value) {
  return Call(session, kLoaded, [&] {
    constexpr std::array<std::string_view, 6> kSettable = {"NUM_THREADS",   "EXECUTOR",
                                                           "ENABLE_LOG",    "GRAPH_DOT_DUMP",
                                                           "USE_SCHEDULER", "PROFILING_MODE"};
    const std::string name = NotNull(key);
    NotNull(value);
    if (!std::ranges::contains(kSettable, name)) Reject("'{}' is no key that can be set", name);
    if (name == "NUM_THREADS") ParseThreads(value);
    session->config.Set(name, value);
  });
}

NNFW_STATUS nnfw_get_config(nnfw_session* session, const char* key, char* value,
                            size_t value_size) {
  return Call(session, kLoaded, [&] {
    const std::string name = NotNull(key);
    NotNull(value);
    if (name != "BACKENDS" && name != "EXECUTOR") Reject("'{}' is no key that can be read", name);
    if (!CopyText(session->config.Get(name), value, value_size)) {
      Reject("the value of {} does not fit in {} bytes", name, value_size);
    }
  });
}

NNFW_STATUS nnfw_train_export_circleplus(nnfw_session* session, const char* path) {
  return Call(session, {kCanTrain, {path}}, [&] {
    SaveOptions options{.as_circle = true};
    options.metadata[kTrainingMetadata] = EncodeTrainingMetadata(session->setup);
    session->training().trainer().Save(path, options);
  });
}

NNFW_STATUS nnfw_get_output(nnfw_session* session, uint32_t index, nnfw_tensorinfo* out_info,
                            const void** out_buffer) {
  return Call(session, {kFinished, {out_info, static_cast<const void*>(out_buffer)}}, [&] {
    const Inference& inference = session->inference();
    const std::byte* data = inference.OutputData(index);
    *out_info = ToTensorInfo(inference.OutputType(index));
    *out_buffer = data;
  });
}

// The same five under their plain names, for C. A namespace does not show in those.
namespace snugfit::capi::plain {
extern "C" {

NNFW_STATUS nnfw_load_circle_from_buffer(nnfw_session* session, uint8_t* buffer, size_t size) {
  return ::nnfw_load_circle_from_buffer(session, buffer, size);
}

NNFW_STATUS nnfw_set_config(nnfw_session* session, const char* key, const char* value) {
  return ::nnfw_set_config(session, key, value);
}

NNFW_STATUS nnfw_get_config(nnfw_session* session, const char* key, char* value,
                            size_t value_size) {
  return ::nnfw_get_config(session, key, value, value_size);
}

NNFW_STATUS nnfw_train_export_circleplus(nnfw_session* session, const char* path) {
  return ::nnfw_train_export_circleplus(session, path);
}

NNFW_STATUS nnfw_get_output(nnfw_session* session, uint32_t index, nnfw_tensorinfo* out_info,
                            const void** out_buffer) {
  return ::nnfw_get_output(session, index, out_info, out_buffer);
}
}
}  // namespace snugfit::capi::plain
