/* The five functions that onert's own tools and bindings use beside its public API. As in onert
 * they have C++ linkage in C++; the library also exports them under their plain names, for C. */

#ifndef SNUGFIT_NNFW_INTERNAL_H
#define SNUGFIT_NNFW_INTERNAL_H

#include "nnfw.h"

/* State: created. Takes TFLite and ONNX too. The buffer must outlive the session. */
NNFW_STATUS nnfw_load_circle_from_buffer(nnfw_session* session, uint8_t* buffer, size_t size);

/* State: loaded. NUM_THREADS, for this session; and EXECUTOR, ENABLE_LOG, GRAPH_DOT_DUMP,
 * USE_SCHEDULER and PROFILING_MODE, which have no effect. */
NNFW_STATUS nnfw_set_config(nnfw_session* session, const char* key, const char* value);
/* State: loaded. BACKENDS or EXECUTOR. */
NNFW_STATUS nnfw_get_config(nnfw_session* session, const char* key, char* value, size_t value_size);

/* State: prepared to train, or trained. A Circle file with CIRCLE_TRAINING metadata. */
NNFW_STATUS nnfw_train_export_circleplus(nnfw_session* session, const char* path);

/* State: finished, with NNFW_ENABLE_INTERNAL_OUTPUT_ALLOC. The buffer is valid until the next run,
 * or the next change of signature or tracing. */
NNFW_STATUS nnfw_get_output(nnfw_session* session, uint32_t index, nnfw_tensorinfo* out_info,
                            const void** out_buffer);

#endif
