/* Inference through onert's C API. See docs/from-onert.md.
 *
 * A session passes through states, and each function names those in which it may be called:
 *
 *   created -load-> loaded -nnfw_prepare-> prepared -nnfw_run-> finished
 *   prepared or finished -nnfw_run_async-> running -nnfw_await-> finished
 *   loaded -nnfw_train_prepare-> prepared to train -nnfw_train-> trained
 *
 * A call that fails leaves the state as it was. A session is for one thread at a time, and separate
 * sessions share nothing. */

#ifndef SNUGFIT_NNFW_H
#define SNUGFIT_NNFW_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct nnfw_session nnfw_session;

typedef enum {
  NNFW_TYPE_TENSOR_FLOAT32 = 0,
  NNFW_TYPE_TENSOR_INT32 = 1,
  NNFW_TYPE_TENSOR_QUANT8_ASYMM = 2, /* what every uint8 tensor is reported as */
  NNFW_TYPE_TENSOR_BOOL = 3,
  NNFW_TYPE_TENSOR_UINT8 = 4,
  NNFW_TYPE_TENSOR_INT64 = 5,
  NNFW_TYPE_TENSOR_QUANT8_ASYMM_SIGNED = 6,
  NNFW_TYPE_TENSOR_QUANT16_SYMM_SIGNED = 7
} NNFW_TYPE;

typedef enum {
  NNFW_STATUS_NO_ERROR = 0,
  NNFW_STATUS_ERROR = 1,
  NNFW_STATUS_UNEXPECTED_NULL = 2,
  NNFW_STATUS_INVALID_STATE = 3,
  NNFW_STATUS_OUT_OF_MEMORY = 4, /* also when the work does not fit the budget */
  NNFW_STATUS_INSUFFICIENT_OUTPUT_SIZE = 5,
  NNFW_STATUS_DEPRECATED_API = 6
} NNFW_STATUS;

typedef enum {
  NNFW_LAYOUT_NONE = 0,
  NNFW_LAYOUT_CHANNELS_LAST = 1,
  NNFW_LAYOUT_CHANNELS_FIRST = 2
} NNFW_LAYOUT;

typedef enum { NNFW_INFO_ID_VERSION = 0 } NNFW_INFO_ID;

#define NNFW_MAX_RANK (6)

typedef struct nnfw_tensorinfo {
  NNFW_TYPE dtype;
  int32_t rank;
  int32_t dims[NNFW_MAX_RANK]; /* -1 for a size that is not known yet */
} nnfw_tensorinfo;

/* Reads the configuration keys from the environment. */
NNFW_STATUS nnfw_create_session(nnfw_session** session);
/* Waits for an asynchronous run, and frees the session, which may be null. */
NNFW_STATUS nnfw_close_session(nnfw_session* session);
/* Why the latest failed call failed. The same text has gone to standard error. */
NNFW_STATUS nnfw_get_last_error_message(nnfw_session* session, char* buffer, size_t length);
/* The onert version whose API this is, as 0xMMmmmmPP. `session` may be null. */
NNFW_STATUS nnfw_query_info_u32(nnfw_session* session, NNFW_INFO_ID id, uint32_t* val);

/* State: created. */

/* The folder for traces. */
NNFW_STATUS nnfw_set_workspace(nnfw_session* session, const char* dir);
/* A TFLite, Circle or ONNX file, or an nnpackage folder. */
NNFW_STATUS nnfw_load_model_from_file(nnfw_session* session, const char* path);

/* State: loaded. */

/* Names with ';' between them, in at most 31 characters. One of them must run on the CPU. */
NNFW_STATUS nnfw_set_available_backends(nnfw_session* session, const char* backends);
/* The layout of the caller's buffer, for a tensor of rank 4. Its shape is reported to match. */
NNFW_STATUS nnfw_set_input_layout(nnfw_session* session, uint32_t index, NNFW_LAYOUT layout);
NNFW_STATUS nnfw_set_output_layout(nnfw_session* session, uint32_t index, NNFW_LAYOUT layout);
/* Plans the run and loads the weights, or leaves that to the first run if a shape is open. */
NNFW_STATUS nnfw_prepare(nnfw_session* session);

/* State: any but created. */

NNFW_STATUS nnfw_input_size(nnfw_session* session, uint32_t* number);
NNFW_STATUS nnfw_output_size(nnfw_session* session, uint32_t* number);
NNFW_STATUS nnfw_input_tensorinfo(nnfw_session* session, uint32_t index,
                                  nnfw_tensorinfo* tensor_info);
/* The file's shape, then the prepared one, then that of the latest run. */
NNFW_STATUS nnfw_output_tensorinfo(nnfw_session* session, uint32_t index,
                                   nnfw_tensorinfo* tensor_info);
/* Gives an input another shape from here on. The type is ignored. */
NNFW_STATUS nnfw_set_input_tensorinfo(nnfw_session* session, uint32_t index,
                                      const nnfw_tensorinfo* tensor_info);

/* State: prepared or finished. */

/* Binds a buffer for all later runs, which check its length. `type` is ignored. */
NNFW_STATUS nnfw_set_input(nnfw_session* session, uint32_t index, NNFW_TYPE type,
                           const void* buffer, size_t length);
NNFW_STATUS nnfw_set_output(nnfw_session* session, uint32_t index, NNFW_TYPE type, void* buffer,
                            size_t length);
/* NNFW_STATUS_INSUFFICIENT_OUTPUT_SIZE means that an output has changed its shape and outgrown its
 * buffer. nnfw_output_tensorinfo() then has the shape. */
NNFW_STATUS nnfw_run(nnfw_session* session);
NNFW_STATUS nnfw_run_async(nnfw_session* session);

/* State: running; any other is NNFW_STATUS_ERROR. Returns the status of the run. After one that has
 * failed, the state is that before nnfw_run_async(). */
NNFW_STATUS nnfw_await(nnfw_session* session);

/* These return NNFW_STATUS_DEPRECATED_API. */
NNFW_STATUS nnfw_apply_tensorinfo(nnfw_session* session, uint32_t index,
                                  nnfw_tensorinfo tensor_info);
NNFW_STATUS nnfw_set_op_backend(nnfw_session* session, const char* op, const char* backend);

#ifdef __cplusplus
}
#endif

#endif
