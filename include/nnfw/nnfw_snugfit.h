/* What snugfit adds to onert's API, on the same session. nnfw.h explains the states. */

#ifndef SNUGFIT_NNFW_SNUGFIT_H
#define SNUGFIT_NNFW_SNUGFIT_H

#include "nnfw_experimental.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Memory. */

typedef struct snugfit_memory {
  uint64_t arena_bytes;
  uint64_t budget_bytes;         /* all that the plan adds to the process, with its arena */
  uint64_t minimum_budget_bytes; /* the smallest budget that would work */
} snugfit_memory;

/* State: created or loaded. Bounds what the session adds to the process; 0 lifts the bound. What
 * cannot fit is refused with NNFW_STATUS_OUT_OF_MEMORY before it starts. */
NNFW_STATUS snugfit_set_memory_budget(nnfw_session* session, uint64_t bytes);
/* State: loaded. What nnfw_prepare() or nnfw_train_prepare() would take with the present settings,
 * found without taking it. If the budget is too small, the status is NNFW_STATUS_OUT_OF_MEMORY and
 * only the minimum is set. */
NNFW_STATUS snugfit_query_memory(nnfw_session* session, snugfit_memory* memory);
NNFW_STATUS snugfit_train_query_memory(nnfw_session* session, snugfit_memory* memory);
/* State: prepared, finished, prepared to train or trained. Gives back all but the weights and the
 * optimizer's state, until the next run or step. */
NNFW_STATUS snugfit_release_transient_memory(nnfw_session* session);

/* Training. The choices made here take the place of those in nnfw_train_info, whichever comes
 * first. State: loaded. */

typedef enum {
  SNUGFIT_LOSS_MEAN_SQUARED_ERROR = 1,
  SNUGFIT_LOSS_CROSS_ENTROPY = 2,        /* expects a share for each class */
  SNUGFIT_LOSS_SPARSE_CROSS_ENTROPY = 3, /* expects int32 class labels, of which -100 is ignored */
  SNUGFIT_LOSS_BINARY_CROSS_ENTROPY = 4
} SNUGFIT_LOSS;

typedef enum {
  SNUGFIT_OPTIMIZER_SGD = 1,
  SNUGFIT_OPTIMIZER_ADAM = 2,
  SNUGFIT_OPTIMIZER_ADAMW = 3
} SNUGFIT_OPTIMIZER;

/* As PyTorch defines them. Zero turns a field off. */
typedef struct snugfit_optimizer {
  SNUGFIT_OPTIMIZER kind;
  float momentum; /* of SGD */
  float weight_decay;
  float clip_norm; /* of the whole gradient */
} snugfit_optimizer;

NNFW_STATUS snugfit_train_set_loss(nnfw_session* session, SNUGFIT_LOSS loss, float label_smoothing);
NNFW_STATUS snugfit_train_set_optimizer(nnfw_session* session, const snugfit_optimizer* optimizer);
/* "all", "head", "bias", "norm", "last:N", "lora:R", or patterns for weight or layer names. */
NNFW_STATUS snugfit_train_set_trainables(nnfw_session* session, const char* choice);
/* On at first. Off, nnfw_train_set_output() is refused, and a large output is never held whole. */
NNFW_STATUS snugfit_train_keep_outputs(nnfw_session* session, bool keep);

/* State: prepared to train, or trained. */

NNFW_STATUS snugfit_train_set_learning_rate(nnfw_session* session, float learning_rate);

/* The weights that train. A name is valid until the session is closed. */
NNFW_STATUS snugfit_train_weight_count(nnfw_session* session, uint32_t* count);
NNFW_STATUS snugfit_train_weight_name(nnfw_session* session, uint32_t index, const char** name);
/* Weights are read and written as float32, in the file's shape. `length` is their exact bytes. */
NNFW_STATUS snugfit_train_weight_tensorinfo(nnfw_session* session, const char* name,
                                            nnfw_tensorinfo* info);
NNFW_STATUS snugfit_train_get_weights(nnfw_session* session, const char* name, float* values,
                                      size_t length);
NNFW_STATUS snugfit_train_set_weights(nnfw_session* session, const char* name, const float* values,
                                      size_t length);

/* The TFLite, Circle or ONNX file or the nnpackage that was loaded, with the trained weights. */
NNFW_STATUS snugfit_train_save(nnfw_session* session, const char* path);

#ifdef __cplusplus
}
#endif

#endif
