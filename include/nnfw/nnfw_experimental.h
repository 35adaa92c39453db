/* The rest of onert's public C API: training, signatures and custom operators. nnfw.h explains the
 * states. */

#ifndef SNUGFIT_NNFW_EXPERIMENTAL_H
#define SNUGFIT_NNFW_EXPERIMENTAL_H

#include "nnfw.h"

/* C++ programs rely on onert's defaults. C programs set every field. */
#ifdef __cplusplus
#define NNFW_DEFAULT(...) = __VA_ARGS__
extern "C" {
#else
#define NNFW_DEFAULT(...)
#endif

/* Custom operators. */

typedef struct {
  nnfw_tensorinfo type;
  void* allocation;
} nnfw_operand;

typedef struct {
  size_t ninputs;
  nnfw_operand* inputs;
  size_t noutputs;
  nnfw_operand* outputs;
} nnfw_custom_kernel_params;

/* Fills the outputs, which have the file's shapes. `userdata` is the node's custom options. It must
 * write to nothing else that it is given, and may be called from any thread. */
typedef void (*nnfw_custom_eval)(nnfw_custom_kernel_params* params, char* userdata,
                                 size_t userdata_size);

typedef struct {
  nnfw_custom_eval eval_function;
} custom_kernel_registration_info;

/* State: any. It takes effect when the session is prepared. */
NNFW_STATUS nnfw_register_custom_op_info(nnfw_session* session, const char* id,
                                         custom_kernel_registration_info* info);

/* Inference. */

typedef enum {
  NNFW_PREPARE_CONFIG_PROFILE = 0,      /* has no effect */
  NNFW_ENABLE_INTERNAL_OUTPUT_ALLOC = 1 /* outputs need no buffer; see nnfw_get_output() */
} NNFW_PREPARE_CONFIG;

typedef enum {
  NNFW_RUN_CONFIG_DUMP_MINMAX = 0, /* is refused, like nnfw_quantize() */
  NNFW_RUN_CONFIG_TRACE = 1,       /* trace.chrome.json is written on reset or on closing */
  NNFW_RUN_CONFIG_PROFILE = 2      /* has no effect */
} NNFW_RUN_CONFIG;

/* State: any but created. By the tensor's name, or by its name in the signature. */
NNFW_STATUS nnfw_input_tensorindex(nnfw_session* session, const char* tensorname, uint32_t* index);
NNFW_STATUS nnfw_output_tensorindex(nnfw_session* session, const char* tensorname, uint32_t* index);

/* State: loaded. */

/* As in "0=cpu;3=xnnpack". */
NNFW_STATUS nnfw_set_backends_per_operation(nnfw_session* session, const char* backend_settings);
/* NNFW_TYPE_TENSOR_FLOAT32 only: the buffer holds real values, whatever the file's type. */
NNFW_STATUS nnfw_set_input_type(nnfw_session* session, uint32_t index, NNFW_TYPE type);
NNFW_STATUS nnfw_set_output_type(nnfw_session* session, uint32_t index, NNFW_TYPE type);
/* The signature that calls on inputs and outputs refer to until nnfw_prepare(), and that
 * nnfw_train_prepare() trains. */
NNFW_STATUS nnfw_configure_signature(nnfw_session* session, const char* signature);
/* `value` is ignored. */
NNFW_STATUS nnfw_set_prepare_config(nnfw_session* session, NNFW_PREPARE_CONFIG key,
                                    const char* value);
/* Leaves NNFW_ENABLE_INTERNAL_OUTPUT_ALLOC on. */
NNFW_STATUS nnfw_reset_prepare_config(nnfw_session* session);

/* State: prepared or finished. */

/* The signature to run from here on. Its buffers must be bound anew. */
NNFW_STATUS nnfw_set_signature_run(nnfw_session* session, const char* signature);
/* `value` is ignored. */
NNFW_STATUS nnfw_set_execute_config(nnfw_session* session, NNFW_RUN_CONFIG key, const char* value);
NNFW_STATUS nnfw_reset_execute_config(nnfw_session* session);

/* Training. */

typedef enum {
  NNFW_TRAIN_LOSS_UNDEFINED = 0,
  NNFW_TRAIN_LOSS_MEAN_SQUARED_ERROR = 1,
  NNFW_TRAIN_LOSS_CATEGORICAL_CROSSENTROPY = 2 /* on probabilities after a softmax, or on logits */
} NNFW_TRAIN_LOSS;

typedef enum {
  NNFW_TRAIN_LOSS_REDUCTION_UNDEFINED = 0,
  NNFW_TRAIN_LOSS_REDUCTION_SUM_OVER_BATCH_SIZE = 1,
  NNFW_TRAIN_LOSS_REDUCTION_SUM = 2
} NNFW_TRAIN_LOSS_REDUCTION;

typedef enum {
  NNFW_TRAIN_OPTIMIZER_UNDEFINED = 0,
  NNFW_TRAIN_OPTIMIZER_SGD = 1,
  NNFW_TRAIN_OPTIMIZER_ADAM = 2 /* as in Keras: betas of 0.9 and 0.999, and an epsilon of 1e-7 */
} NNFW_TRAIN_OPTIMIZER;

typedef enum {
  NNFW_TRAIN_TRAINABLE_INCORRECT_STATE = -2, /* the file lists others than the last operators */
  NNFW_TRAIN_TRAINABLE_ALL = -1,
  NNFW_TRAIN_TRAINABLE_NONE = 0
} NNFW_TRAIN_NUM_OF_TRAINABLE_OPS_SPECIAL_VALUES;

typedef struct nnfw_loss_info {
  NNFW_TRAIN_LOSS loss;
  NNFW_TRAIN_LOSS_REDUCTION reduction_type;
} nnfw_loss_info;

typedef struct nnfw_train_info {
  float learning_rate NNFW_DEFAULT(0.001F);
  uint32_t batch_size NNFW_DEFAULT(1);
  nnfw_loss_info loss_info NNFW_DEFAULT({NNFW_TRAIN_LOSS_MEAN_SQUARED_ERROR,
                                         NNFW_TRAIN_LOSS_REDUCTION_SUM_OVER_BATCH_SIZE});
  NNFW_TRAIN_OPTIMIZER opt NNFW_DEFAULT(NNFW_TRAIN_OPTIMIZER_SGD);
  /* That many operators train, from the end of the file, counting those without weights. */
  int32_t num_of_trainable_ops NNFW_DEFAULT(NNFW_TRAIN_TRAINABLE_NONE);
} nnfw_train_info;

/* State: any but created. At first it is the file's CIRCLE_TRAINING metadata, or else all zeros. */
NNFW_STATUS nnfw_train_get_traininfo(nnfw_session* session, nnfw_train_info* info);

/* State: loaded. */

NNFW_STATUS nnfw_train_set_traininfo(nnfw_session* session, const nnfw_train_info* info);
/* From here on shapes include the batch, and the expected values count as further inputs. */
NNFW_STATUS nnfw_train_prepare(nnfw_session* session);

/* State: prepared to train, or trained. */

NNFW_STATUS nnfw_train_input_tensorinfo(nnfw_session* session, uint32_t index,
                                        nnfw_tensorinfo* info);
NNFW_STATUS nnfw_train_expected_tensorinfo(nnfw_session* session, uint32_t index,
                                           nnfw_tensorinfo* info);
/* Bind a whole batch for all later steps. `info` may be null; only its size in bytes is checked.
 * The index of an expected value is that of its output. */
NNFW_STATUS nnfw_train_set_input(nnfw_session* session, uint32_t index, const void* input,
                                 const nnfw_tensorinfo* info);
NNFW_STATUS nnfw_train_set_expected(nnfw_session* session, uint32_t index, const void* expected,
                                    const nnfw_tensorinfo* info);
/* Optional. Each step fills it with the model's output, before the update. */
NNFW_STATUS nnfw_train_set_output(nnfw_session* session, uint32_t index, NNFW_TYPE type,
                                  void* buffer, size_t length);
NNFW_STATUS nnfw_train(nnfw_session* session, bool update_weights);
/* One of snugfit's, or one of onert's whose sizes tell its tensors apart. */
NNFW_STATUS nnfw_train_import_checkpoint(nnfw_session* session, const char* path);

/* State: trained. Files are replaced atomically. */

/* Of output `index` in the latest batch, before its update. */
NNFW_STATUS nnfw_train_get_loss(nnfw_session* session, uint32_t index, float* loss);
NNFW_STATUS nnfw_train_export_circle(nnfw_session* session, const char* path);
/* In snugfit's format. */
NNFW_STATUS nnfw_train_export_checkpoint(nnfw_session* session, const char* path);

/* Samsung's on-device compilers, which snugfit does not have. A type or a path is accepted; the
 * other calls fail, and say why. */

typedef enum {
  NNFW_QUANTIZE_TYPE_NOT_SET = 0,
  NNFW_QUANTIZE_TYPE_U8_ASYM = 1,
  NNFW_QUANTIZE_TYPE_I16_SYM = 2,
  NNFW_QUANTIZE_TYPE_WO_I8_SYM = 3,
  NNFW_QUANTIZE_TYPE_WO_I16_SYM = 4
} NNFW_QUANTIZE_TYPE;

typedef enum {
  NNFW_CODEGEN_PREF_DEFAULT = 0,
  NNFW_CODEGEN_PREF_PERFORMANCE_FIRST = 1,
  NNFW_CODEGEN_PREF_MEMORY_FIRST = 2,
  NNFW_CODEGEN_PREF_COMPILE_TIME_FIRST = 3
} NNFW_CODEGEN_PREF;

NNFW_STATUS nnfw_set_quantization_type(nnfw_session* session, NNFW_QUANTIZE_TYPE qtype);
NNFW_STATUS nnfw_set_quantized_model_path(nnfw_session* session, const char* path);
NNFW_STATUS nnfw_quantize(nnfw_session* session);
NNFW_STATUS nnfw_set_codegen_model_path(nnfw_session* session, const char* path);
NNFW_STATUS nnfw_codegen(nnfw_session* session, const char* target, NNFW_CODEGEN_PREF pref);
NNFW_STATUS nnfw_set_odc_param_minmax_records_count(nnfw_session* session,
                                                    int minmax_records_count);
NNFW_STATUS nnfw_odc_delete_minmax_file(nnfw_session* session);
NNFW_STATUS nnfw_run_with_auto_compilation(nnfw_session* session, const char* target,
                                           NNFW_CODEGEN_PREF pref);

/* These return NNFW_STATUS_DEPRECATED_API. */
NNFW_STATUS nnfw_prepare_pipeline(nnfw_session* session,
                                  const char* map_file_path NNFW_DEFAULT(nullptr));
NNFW_STATUS nnfw_push_pipeline_input(nnfw_session* session, void* inputs, void* lengths);
NNFW_STATUS nnfw_pop_pipeline_output(nnfw_session* session, void* outputs);

#undef NNFW_DEFAULT

#ifdef __cplusplus
}
#endif

#endif
