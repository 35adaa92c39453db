/* Trains through the C API from C, and checks each loss. Usage: series FOLDER_OF_MODELS */

#include "series.h"

#include <nnfw/nnfw_experimental.h>
#include <nnfw/nnfw_internal.h>
#include <nnfw/nnfw_snugfit.h>
#include <stdio.h>
#include <stdlib.h>

static void Check(NNFW_STATUS status) {
  if (status != NNFW_STATUS_NO_ERROR) exit(2);
}

static int Elements(const nnfw_tensorinfo* info) {
  int elements = 1;
  for (int axis = 0; axis < info->rank; ++axis) elements *= info->dims[axis];
  return elements;
}

static float Step(nnfw_session* session, const Series* series, uint32_t inputs, int step) {
  nnfw_tensorinfo info;
  float loss = 0;
  for (uint32_t i = 0; i < inputs; ++i) {
    Check(nnfw_input_tensorinfo(session, i, &info));
    Check(nnfw_train_set_input(session, i, series->inputs[i] + step * Elements(&info), &info));
  }
  Check(nnfw_output_tensorinfo(session, 0, &info));
  Check(nnfw_train_set_expected(session, 0, series->expected + step * Elements(&info), &info));
  Check(nnfw_train(session, true));
  Check(nnfw_train_get_loss(session, 0, &loss));
  return loss;
}

static int CountWrongLosses(const char* folder, const Series* series) {
  const nnfw_train_info info = {
      0.01F,
      series->batch,
      {NNFW_TRAIN_LOSS_MEAN_SQUARED_ERROR, NNFW_TRAIN_LOSS_REDUCTION_SUM_OVER_BATCH_SIZE},
      NNFW_TRAIN_OPTIMIZER_SGD,
      series->trainable_ops};
  char path[4096];
  nnfw_session* session = NULL;
  uint32_t inputs = 0;
  int wrong = 0;

  snprintf(path, sizeof path, "%s/%s.circle", folder, series->model);
  Check(nnfw_create_session(&session));
  Check(nnfw_load_model_from_file(session, path));
  Check(nnfw_set_available_backends(session, "train"));
  Check(nnfw_set_config(session, "NUM_THREADS", "2"));
  Check(snugfit_set_memory_budget(session, 4 << 20));
  Check(nnfw_input_size(session, &inputs));
  Check(nnfw_train_set_traininfo(session, &info));
  Check(nnfw_train_prepare(session));
  printf("%s:", series->model);
  for (int epoch = 0; epoch < series->epochs; ++epoch) {
    float mean = 0;
    for (int step = 0; step < series->steps; ++step) {
      mean += Step(session, series, inputs, step) / (float)series->steps;
    }
    printf(" %.4f", mean);
    wrong +=
        !(mean > series->losses[epoch] - kTolerance && mean < series->losses[epoch] + kTolerance);
  }
  printf("\n");
  Check(nnfw_close_session(session));
  return wrong;
}

int main(int argc, char** argv) {
  int wrong = 0;
  if (argc != 2) return 2;
  for (size_t i = 0; i < sizeof kSeries / sizeof kSeries[0]; ++i) {
    wrong += CountWrongLosses(argv[1], &kSeries[i]);
  }
  printf("%d losses are wrong\n", wrong);
  return wrong > 0;
}
