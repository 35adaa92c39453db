// The same as series.c, written as onert's C++ programs are: with its include paths, its defaults
// and a model in memory. Usage: series FOLDER_OF_MODELS

#include "series.h"

#include <nnfw.h>
#include <nnfw_experimental.h>
#include <nnfw_internal.h>

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <string>
#include <vector>

namespace {

void Check(NNFW_STATUS status) {
  if (status != NNFW_STATUS_NO_ERROR) std::exit(2);
}

int CountWrongLosses(const std::string& folder, const Series& series) {
  std::ifstream file(folder + "/" + series.model + ".circle", std::ios::binary);
  std::vector<uint8_t> model{std::istreambuf_iterator<char>(file), {}};
  nnfw_session* session = nullptr;
  Check(nnfw_create_session(&session));
  Check(nnfw_load_circle_from_buffer(session, model.data(), model.size()));
  Check(nnfw_set_available_backends(session, "train"));
  nnfw_train_info info;
  info.learning_rate = 0.01F;
  info.batch_size = series.batch;
  info.num_of_trainable_ops = series.trainable_ops;
  Check(nnfw_train_set_traininfo(session, &info));
  Check(nnfw_train_prepare(session));

  uint32_t inputs = 0;  // of which the last is now the label
  Check(nnfw_input_size(session, &inputs));
  int wrong = 0;
  for (int epoch = 0; epoch < series.epochs; ++epoch) {
    float sum = 0;
    for (int step = 0; step < series.steps; ++step) {
      for (uint32_t i = 0; i < inputs; ++i) {
        nnfw_tensorinfo tensor;
        Check(nnfw_input_tensorinfo(session, i, &tensor));
        int offset = step;
        for (int axis = 0; axis < tensor.rank; ++axis) offset *= tensor.dims[axis];
        Check(i + 1 < inputs
                  ? nnfw_train_set_input(session, i, series.inputs[i] + offset, &tensor)
                  : nnfw_train_set_expected(session, 0, series.expected + offset, &tensor));
      }
      float loss = 0;
      Check(nnfw_train(session, true));
      Check(nnfw_train_get_loss(session, 0, &loss));
      sum += loss;
    }
    wrong += !(std::abs(sum / series.steps - series.losses[epoch]) < kTolerance);
  }
  Check(nnfw_close_session(session));
  return wrong;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  int wrong = 0;
  for (const Series& series : kSeries) wrong += CountWrongLosses(argv[1], series);
  std::printf("%d losses are wrong\n", wrong);
  return wrong > 0;
}
