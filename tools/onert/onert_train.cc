// Trains a model on raw files, with the flags and the output of onert's program of this name.

#include <algorithm>
#include <cmath>
#include <print>

#include "base/atomic_file.h"
#include "base/fail.h"
#include "index_lists.h"
#include "phases.h"
#include "program.h"
#include "raw_files.h"
#include "session.h"

namespace snugfit::tools {
namespace {

constexpr int kCategoricalAccuracy = 0;

struct TrainOptions {
  std::string inputs, expected, checkpoint, export_checkpoint, export_circle, export_circleplus;
  std::optional<int> epochs = 5, batch, loss, reduction, optimizer, trainable_operators;
  std::optional<int> metric = -1, verbosity;
  std::optional<double> learning_rate, validation_split = 0;
  bool memory = false;
};

std::vector<Flag> FlagsFor(TrainOptions& options) {
  return {
      {"load_input:raw", 0, "FILE", "all samples of each input in turn", Into(options.inputs)},
      {"load_expected:raw", 0, "FILE", "the same for the outputs", Into(options.expected)},
      {"epoch", 0, "N", "passes over the data [5]", Into(options.epochs, 0)},
      {"batch_size", 0, "N", "this and the next five default to the model's metadata",
       Into(options.batch, 1)},
      {"learning_rate", 0, "X", "", Into(options.learning_rate, 0)},
      {"loss", 0, "N", "1 mean squared error, 2 categorical crossentropy",
       Into(options.loss, 1, 2)},
      {"loss_reduction_type", 0, "N", "1 sum over batch size, 2 sum",
       Into(options.reduction, 1, 2)},
      {"optimizer", 0, "N", "1 SGD, 2 Adam", Into(options.optimizer, 1, 2)},
      {"num_of_trainable_ops", 0, "N", "the last N, or -1 for all, as without metadata",
       Into(options.trainable_operators, -1)},
      {"metric", 0, "N", "0 categorical accuracy, -1 none [-1]", Into(options.metric, -1, 0)},
      {"validation_split", 0, "X", "the share of the data, at its end, to validate on [0]",
       Into(options.validation_split, 0, 1)},
      {"checkpoint", 0, "FILE", "start from this checkpoint", Into(options.checkpoint)},
      {"export_checkpoint", 0, "FILE", "write one after every step",
       Into(options.export_checkpoint)},
      {"export_circle", 0, "FILE", "write the trained model", Into(options.export_circle)},
      {"export_circleplus", 0, "FILE", "the same, with the training's settings",
       Into(options.export_circleplus)},
      {"output_sizes", 0, "SIZES", "has no effect", ParseSizes},
      {"mem_poll", 'm', nullptr, "print the memory of each phase", Into(options.memory)},
      {"verbose_level", 'v', "N", "has no effect", Into(options.verbosity, 0)},
  };
}

// Zero is what a model without metadata has.
template <class Field, class Value>
void Override(Field& field, const std::optional<Value>& value, const char* flag) {
  if (value) field = static_cast<Field>(*value);
  if (!value && field == 0) Reject("the model has no training metadata, so give --{}", flag);
}

nnfw_train_info ChooseInfo(const Session& session, const TrainOptions& options) {
  nnfw_train_info info;
  const NNFW_STATUS status = nnfw_train_get_traininfo(session.get(), &info);
  if (!options.trainable_operators) Session::Check(status);
  info.num_of_trainable_ops = options.trainable_operators.value_or(
      info.opt == NNFW_TRAIN_OPTIMIZER_UNDEFINED ? NNFW_TRAIN_TRAINABLE_ALL
                                                 : info.num_of_trainable_ops);
  Override(info.batch_size, options.batch, "batch_size");
  Override(info.learning_rate, options.learning_rate, "learning_rate");
  Override(info.loss_info.loss, options.loss, "loss");
  Override(info.loss_info.reduction_type, options.reduction, "loss_reduction_type");
  Override(info.opt, options.optimizer, "optimizer");
  return info;
}

void Print(const nnfw_train_info& info) {
  const bool squares = info.loss_info.loss == NNFW_TRAIN_LOSS_MEAN_SQUARED_ERROR;
  const bool sums = info.loss_info.reduction_type == NNFW_TRAIN_LOSS_REDUCTION_SUM;
  std::print(
      "== training parameter ==\n"
      "- learning_rate        = {:g}\n"
      "- batch_size           = {}\n"
      "- loss_info            = {{loss = {}, reduction = {}}}\n"
      "- optimizer            = {}\n"
      "- num_of_trainable_ops = {}\n"
      "========================\n",
      info.learning_rate, info.batch_size,
      squares ? "mean squared error" : "categorical crossentropy",
      sums ? "sum" : "sum over batch size", info.opt == NNFW_TRAIN_OPTIMIZER_SGD ? "sgd" : "adam",
      info.num_of_trainable_ops);
}

// The share of rows whose largest output is at the expected class.
double Accuracy(Tensor& output, Tensor& expected) {
  const int classes = output.info.dims[output.info.rank - 1];
  const auto best = [&](Tensor& tensor, size_t row) {
    const std::span<float> scores = tensor.values<float>().subspan(row * classes, classes);
    return std::ranges::max_element(scores) - scores.begin();
  };
  const size_t rows = output.values<float>().size() / classes;
  const bool has_labels = expected.info.dtype == NNFW_TYPE_TENSOR_INT32;
  double right = 0;
  for (size_t row = 0; row < rows; ++row) {
    right +=
        best(output, row) == (has_labels ? expected.values<int32_t>()[row] : best(expected, row));
  }
  return right / static_cast<double>(rows);
}

// The data, bound to a session that is prepared to train.
class Epochs {
 public:
  struct Summary {
    std::string figures;
    double step_ms = 0;
    double total_ms = 0;
  };

  Epochs(const Session& session, const TrainOptions& options, uint32_t input_count, int64_t batch)
      : session_(session),
        options_(options),
        batch_(batch),
        inputs_(options.inputs, InfosOf(nnfw_train_input_tensorinfo, input_count), batch),
        expected_(options.expected, InfosOf(nnfw_train_expected_tensorinfo, output_count()), batch),
        // The margin keeps 10 * (1 - 0.9) from rounding down to 0.
        split_(std::floor(inputs_.count() * (1 - *options.validation_split) + 1e-6)) {
    if (inputs_.count() != expected_.count()) {
      Reject("{} has {} samples, but {} has {}", options.inputs, inputs_.count(), options.expected,
             expected_.count());
    }
    RequireBatch(split_, "train");
    if (validates()) RequireBatch(inputs_.count() - split_, "validate");
    Bind();
  }

  bool validates() const { return *options_.validation_split > 0; }
  Summary Train() { return Pass(0, split_, /*updates=*/true); }
  Summary Validate() { return Pass(split_, inputs_.count(), /*updates=*/false); }

 private:
  uint32_t output_count() const { return session_.Get<uint32_t>(nnfw_output_size); }
  bool judges() const { return *options_.metric == kCategoricalAccuracy; }

  std::vector<nnfw_tensorinfo> InfosOf(decltype(nnfw_input_tensorinfo)* get, uint32_t count) const {
    std::vector<nnfw_tensorinfo> infos(count);
    for (uint32_t i = 0; i < count; ++i) session_(get, i, &infos[i]);
    return infos;
  }

  void RequireBatch(int64_t samples, const char* purpose) const {
    if (samples >= batch_) return;
    Reject("{} samples are left to {} on, fewer than a batch of {}", samples, purpose, batch_);
  }

  void Bind() {
    for (uint32_t i = 0; i < inputs_.tensors().size(); ++i) {
      session_(nnfw_train_set_input, i, inputs_.tensors()[i].bytes.data(), nullptr);
    }
    for (uint32_t i = 0; i < output_count(); ++i) {
      session_(nnfw_train_set_expected, i, expected_.tensors()[i].bytes.data(), nullptr);
      if (!judges()) continue;
      Tensor& output =
          outputs_.emplace_back(session_.Get<nnfw_tensorinfo>(nnfw_output_tensorinfo, i));
      session_(nnfw_train_set_output, i, output.info.dtype, output.bytes.data(),
               output.bytes.size());
    }
  }

  // A partial batch is dropped.
  Summary Pass(int64_t begin, int64_t end, bool updates) {
    const int64_t steps = (end - begin) / batch_;
    std::vector<double> losses(output_count());
    std::vector<double> accuracies(outputs_.size());
    double total_ms = 0;
    for (int64_t step = 0; step < steps; ++step) {
      inputs_.Read(begin + step * batch_);
      expected_.Read(begin + step * batch_);
      total_ms += MillisecondsOf([&] { session_(nnfw_train, updates); });
      for (uint32_t i = 0; i < losses.size(); ++i) {
        losses[i] += session_.Get<float>(nnfw_train_get_loss, i);
        if (judges()) accuracies[i] += Accuracy(outputs_[i], expected_.tensors()[i]);
      }
      if (updates && !options_.export_checkpoint.empty()) {
        session_(nnfw_train_export_checkpoint, options_.export_checkpoint.c_str());
      }
    }
    const auto means = [&](const char* name, const std::vector<double>& sums) {
      std::string text = sums.empty() ? "" : Format(" - {}{}:", updates ? "" : "val_", name);
      for (size_t i = 0; i < sums.size(); ++i) text += Format(" [{}] {:.4f}", i, sums[i] / steps);
      return text;
    };
    return {means("loss", losses) + means("categorical_accuracy", accuracies), total_ms / steps,
            total_ms};
  }

  const Session& session_;
  const TrainOptions& options_;
  int64_t batch_;
  RawSamples inputs_;
  RawSamples expected_;
  int64_t split_;  // the first sample to validate on
  std::vector<Tensor> outputs_;
};

void Train(const std::string& model, const TrainOptions& options) {
  if (options.inputs.empty() || options.expected.empty()) {
    throw UsageError("--load_input:raw and --load_expected:raw are required");
  }
  Phases phases(options.memory);
  const Session session;
  phases.Measure(Phases::kLoad, [&] { session(nnfw_load_model_from_file, model.c_str()); });
  session(nnfw_set_available_backends, "train");
  const auto input_count = session.Get<uint32_t>(nnfw_input_size);
  const nnfw_train_info info = ChooseInfo(session, options);
  Print(info);
  session(nnfw_train_set_traininfo, &info);
  phases.Measure(Phases::kPrepare, [&] {
    session(nnfw_train_prepare);
    if (!options.checkpoint.empty())
      session(nnfw_train_import_checkpoint, options.checkpoint.c_str());
  });
  // A path that cannot be written should show before the training that it would lose.
  for (const std::string* path : {&options.export_circle, &options.export_circleplus}) {
    if (!path->empty()) AtomicFile trial(*path);
  }

  Epochs epochs(session, options, input_count, info.batch_size);
  std::vector<double> epoch_ms;
  phases.Measure(Phases::kExecute, [&] {
    for (int epoch = 1; epoch <= *options.epochs; ++epoch) {
      const Epochs::Summary training = epochs.Train();
      epoch_ms.push_back(training.total_ms);
      std::print("Epoch {}/{} - time: {:.3f}ms/step{}{}\n", epoch, *options.epochs,
                 training.step_ms, training.figures,
                 epochs.validates() ? epochs.Validate().figures : "");
      std::fflush(stdout);
    }
  });
  if (!options.export_circle.empty())
    session(nnfw_train_export_circle, options.export_circle.c_str());
  if (!options.export_circleplus.empty()) {
    session(nnfw_train_export_circleplus, options.export_circleplus.c_str());
  }
  phases.PrintEpochs(epoch_ms);
}

}  // namespace
}  // namespace snugfit::tools

int main(int argc, char** argv) {
  using namespace snugfit::tools;
  TrainOptions options;
  return RunProgram("onert_train", argc, argv, FlagsFor(options),
                    [&](const std::string& model) { Train(model, options); });
}
