/* Times a model through the C API that onert and snugfit share, on made-up data.
 *
 * Usage: nnfw_steps MODEL SECONDS BATCH
 *
 * A batch of 0 is inference. Any other trains all weights with Adam on the mean squared error. It
 * prints JSON: the median time, and the first output or the first losses to compare the two by. */

#include <nnfw/nnfw_experimental.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

constexpr int kWarmUpSteps = 2;
constexpr int kFewestSteps = 3;
constexpr int kMostSteps = 10'000;

static void Check(NNFW_STATUS status) {
  if (status != NNFW_STATUS_NO_ERROR) exit(1); /* both libraries have printed the cause */
}

static double Seconds() {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static int Ascending(const void* a, const void* b) {
  const double difference = *(const double*)a - *(const double*)b;
  return (difference > 0) - (difference < 0);
}

static size_t CountOf(const nnfw_tensorinfo* info) {
  size_t count = 1;
  for (int axis = 0; axis < info->rank; ++axis) count *= abs(info->dims[axis]);
  return count;
}

static size_t BytesOf(const nnfw_tensorinfo* info) {
  constexpr size_t kElementBytes[] = {4, 4, 1, 1, 1, 8, 1, 2}; /* by NNFW_TYPE */
  return CountOf(info) * kElementBytes[info->dtype];
}

/* Floats from 0 to 1, random bytes, or else zeros. It lives until the program ends. */
static void* MakeUp(const nnfw_tensorinfo* info) {
  void* buffer = calloc(BytesOf(info), 1);
  if (buffer == nullptr) exit(1);
  const size_t count = CountOf(info);
  if (info->dtype == NNFW_TYPE_TENSOR_FLOAT32) {
    for (size_t i = 0; i < count; ++i) ((float*)buffer)[i] = (float)(rand() % 1024) / 1024;
  } else if (BytesOf(info) == count && info->dtype != NNFW_TYPE_TENSOR_BOOL) {
    for (size_t i = 0; i < count; ++i) ((uint8_t*)buffer)[i] = rand();
  }
  return buffer;
}

static void PrintValues(const nnfw_tensorinfo* info, const void* values) {
  for (size_t i = 0; i < CountOf(info); ++i) {
    const double value = info->dtype == NNFW_TYPE_TENSOR_FLOAT32 ? ((const float*)values)[i]
                         : info->dtype == NNFW_TYPE_TENSOR_QUANT8_ASYMM_SIGNED
                             ? ((const int8_t*)values)[i]
                             : ((const uint8_t*)values)[i];
    printf("%s%.9g", i == 0 ? "" : ", ", value);
  }
}

static void StartInference(nnfw_session* session, uint32_t inputs, uint32_t outputs) {
  nnfw_tensorinfo info;
  for (uint32_t i = 0; i < inputs; ++i) {
    Check(nnfw_input_tensorinfo(session, i, &info));
    for (int axis = 0; axis < info.rank; ++axis) info.dims[axis] = abs(info.dims[axis]);
    Check(nnfw_set_input_tensorinfo(session, i, &info));
  }
  Check(nnfw_prepare(session));
  for (uint32_t i = 0; i < inputs; ++i) {
    Check(nnfw_input_tensorinfo(session, i, &info));
    Check(nnfw_set_input(session, i, info.dtype, MakeUp(&info), BytesOf(&info)));
  }
  void* first = nullptr;
  for (uint32_t i = outputs; i-- > 0;) {
    Check(nnfw_output_tensorinfo(session, i, &info));
    first = MakeUp(&info);
    Check(nnfw_set_output(session, i, info.dtype, first, BytesOf(&info)));
  }
  for (int step = 0; step < kWarmUpSteps; ++step) Check(nnfw_run(session));
  PrintValues(&info, first);
}

static void StartTraining(nnfw_session* session, uint32_t inputs, uint32_t outputs,
                          uint32_t batch) {
  const nnfw_train_info settings = {.learning_rate = 1e-5F,
                                    .batch_size = batch,
                                    .loss_info = {NNFW_TRAIN_LOSS_MEAN_SQUARED_ERROR,
                                                  NNFW_TRAIN_LOSS_REDUCTION_SUM_OVER_BATCH_SIZE},
                                    .opt = NNFW_TRAIN_OPTIMIZER_ADAM,
                                    .num_of_trainable_ops = NNFW_TRAIN_TRAINABLE_ALL};
  Check(nnfw_set_available_backends(session, "train"));
  Check(nnfw_train_set_traininfo(session, &settings));
  Check(nnfw_train_prepare(session));
  nnfw_tensorinfo info;
  for (uint32_t i = 0; i < inputs; ++i) {
    Check(nnfw_input_tensorinfo(session, i, &info));
    Check(nnfw_train_set_input(session, i, MakeUp(&info), nullptr));
  }
  for (uint32_t i = 0; i < outputs; ++i) {
    Check(nnfw_output_tensorinfo(session, i, &info));
    Check(nnfw_train_set_expected(session, i, MakeUp(&info), nullptr));
  }
  for (int step = 0; step < kWarmUpSteps; ++step) {
    float loss = 0;
    Check(nnfw_train(session, true));
    Check(nnfw_train_get_loss(session, 0, &loss));
    printf("%s%.9g", step == 0 ? "" : ", ", loss);
  }
}

static double MedianStepMs(nnfw_session* session, bool trains, double seconds) {
  static double times[kMostSteps];
  const double deadline = Seconds() + seconds;
  int steps = 0;
  while (steps < kFewestSteps || (steps < kMostSteps && Seconds() < deadline)) {
    const double start = Seconds();
    Check(trains ? nnfw_train(session, true) : nnfw_run(session));
    times[steps++] = Seconds() - start;
  }
  qsort(times, steps, sizeof times[0], Ascending);
  return 1e3 * times[steps / 2];
}

int main(int argc, char** argv) {
  if (argc != 4) {
    fputs("Usage: nnfw_steps MODEL SECONDS BATCH\n", stderr);
    return 2;
  }
  const uint32_t batch = atoi(argv[3]);
  nnfw_session* session = nullptr;
  uint32_t inputs = 0;
  uint32_t outputs = 0;
  Check(nnfw_create_session(&session));
  Check(nnfw_load_model_from_file(session, argv[1]));
  Check(nnfw_input_size(session, &inputs));
  Check(nnfw_output_size(session, &outputs));
  printf("{\"values\": [");
  if (batch > 0) {
    StartTraining(session, inputs, outputs, batch);
  } else {
    StartInference(session, inputs, outputs);
  }
  printf("], \"step_ms\": %g}\n", MedianStepMs(session, batch > 0, atof(argv[2])));
  Check(nnfw_close_session(session));
}
