// What a run and a training step cost through the C API, beyond the same through C++.
//
// Usage: call_overhead tests/capi/fixtures/dense.circle
//
// That model, from 2 values to 8, has next to no work, so its time is that of the call.

#include <nnfw/nnfw_experimental.h>
#include <nnfw/nnfw_internal.h>
#include <snugfit/snugfit.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <memory>
#include <print>
#include <stdexcept>

namespace {

constexpr int kRounds = 51;
constexpr int kCallsInARound = 2000;
constexpr float kLearningRate = 0.01F;
constexpr NNFW_TYPE kFloat = NNFW_TYPE_TENSOR_FLOAT32;

constexpr std::array<float, 2> kInput = {1, 3};
constexpr std::array<float, 8> kTarget = {2, 1, 5, 5, 2, 1, 5, 5};

void Check(NNFW_STATUS status) {
  if (status != NNFW_STATUS_NO_ERROR) throw std::runtime_error("a call of the C API failed");
}

auto OpenWithOneThread(const char* path) {
  nnfw_session* created = nullptr;
  Check(nnfw_create_session(&created));
  std::unique_ptr<nnfw_session, decltype(&nnfw_close_session)> session(created, nnfw_close_session);
  Check(nnfw_load_model_from_file(created, path));
  Check(nnfw_set_config(created, "NUM_THREADS", "1"));
  return session;
}

snugfit::ArrayView ViewOf(snugfit::Shape shape, std::span<const float> values) {
  return {{snugfit::DType::kFloat32, std::move(shape)}, std::as_bytes(values)};
}

double MicrosecondsEach(const auto& call) {
  const auto start = std::chrono::steady_clock::now();
  for (int count = 0; count < kCallsInARound; ++count) call();
  const std::chrono::duration<double, std::micro> time = std::chrono::steady_clock::now() - start;
  return time.count() / kCallsInARound;
}

void PrintMedians(std::string_view what, const auto& in_cpp, const auto& in_c) {
  std::array<double, kRounds> cpp_times{};
  std::array<double, kRounds> c_times{};
  for (int round = 0; round < kRounds; ++round) {
    cpp_times[round] = MicrosecondsEach(in_cpp);
    c_times[round] = MicrosecondsEach(in_c);
  }
  std::ranges::sort(cpp_times);
  std::ranges::sort(c_times);
  const double cpp_us = cpp_times[kRounds / 2];
  const double c_us = c_times[kRounds / 2];
  std::println("| {} | {:.2f} | {:.2f} | {:.2f} |", what, cpp_us, c_us, c_us - cpp_us);
}

void CompareRuns(const char* path) {
  std::array<float, 8> output{};
  snugfit::Session session(snugfit::Model::Load(path), {.threads = 1});
  const std::array inputs = {ViewOf({1, 2}, kInput)};
  const std::array<std::span<std::byte>, 1> outputs = {std::as_writable_bytes(std::span(output))};

  const auto other = OpenWithOneThread(path);
  Check(nnfw_prepare(other.get()));
  PrintMedians(
      "bind and run", [&] { session.RunInto(inputs, outputs); },
      [&] {
        Check(nnfw_set_input(other.get(), 0, kFloat, kInput.data(), sizeof kInput));
        Check(nnfw_set_output(other.get(), 0, kFloat, output.data(), sizeof output));
        Check(nnfw_run(other.get()));
      });
}

void CompareSteps(const char* path) {
  snugfit::TrainOptions options;
  options.batch = 1;
  options.loss = snugfit::Loss::kMeanSquaredError;
  options.targets = snugfit::TargetKind::kValues;
  options.optimizer = snugfit::Optimizer::kSgd;
  options.learning_rate = kLearningRate;
  options.runtime.threads = 1;
  snugfit::Trainer trainer(snugfit::Model::Load(path), options);
  const std::array batch = {ViewOf({1, 1, 2}, kInput), ViewOf({1, 1, 8}, kTarget)};

  const auto other = OpenWithOneThread(path);
  const nnfw_train_info info = {.learning_rate = kLearningRate,
                                .num_of_trainable_ops = NNFW_TRAIN_TRAINABLE_ALL};
  Check(nnfw_train_set_traininfo(other.get(), &info));
  Check(nnfw_train_prepare(other.get()));
  PrintMedians(
      "bind, train and read the loss", [&] { trainer.Step(batch); },
      [&] {
        float loss = 0;
        Check(nnfw_train_set_input(other.get(), 0, kInput.data(), nullptr));
        Check(nnfw_train_set_expected(other.get(), 0, kTarget.data(), nullptr));
        Check(nnfw_train(other.get(), true));
        Check(nnfw_train_get_loss(other.get(), 0, &loss));
      });
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) throw std::runtime_error("Usage: call_overhead tests/capi/fixtures/dense.circle");
  std::println("| calls | C++, µs | C, µs | more, µs |\n| --- | ---: | ---: | ---: |");
  CompareRuns(argv[1]);
  CompareSteps(argv[1]);
  std::println();
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
