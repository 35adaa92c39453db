#include <cstring>
#include <stdexcept>
#include <thread>
#include <vector>

#include "capi/open_session.h"

namespace snugfit {
namespace {

using Quad = std::array<float, 4>;

const void* seen_input = nullptr;
const void* seen_output = nullptr;

// Backward, so that it goes wrong if its output lies on its input.
void ReverseAndScale(nnfw_custom_kernel_params* params, char* options, size_t option_bytes) {
  ASSERT_EQ(option_bytes, 1);
  ASSERT_EQ(params->ninputs + params->noutputs, 2);
  ASSERT_EQ(params->outputs[0].type.dims[1], 4);
  const auto* x = static_cast<const float*>(seen_input = params->inputs[0].allocation);
  auto* y = static_cast<float*>(params->outputs[0].allocation);
  seen_output = y;
  for (int i = 0; i < 4; ++i) y[i] = x[3 - i] * options[0];
}

void PrepareWith(OpenSession& session, nnfw_custom_eval eval) {
  custom_kernel_registration_info kernel{eval};
  EXPECT_OK(nnfw_register_custom_op_info(session, "Scale", &kernel));
  EXPECT_OK(nnfw_prepare(session));
  session.Bind();
}

TEST(CustomOperator, IsNamedWhenMissingAndCanBeAddedAfterThat) {
  OpenSession session('L', kCustom);
  EXPECT_EQ(nnfw_prepare(session), NNFW_STATUS_ERROR);
  EXPECT_NE(session.LastError().find("Scale"), std::string::npos);
  PrepareWith(session, ReverseAndScale);
  EXPECT_OK(nnfw_run(session));
  EXPECT_EQ(session.y, (std::array<float, 8>{0, 0, 9, 3}));
}

TEST(CustomOperator, WhatItThrowsBecomesAStatus) {
  const std::array<nnfw_custom_eval, 3> throwers = {
      [](auto*, char*, size_t) { throw std::runtime_error("on purpose"); },
      [](auto*, char*, size_t) { throw 7; }, [](auto*, char*, size_t) { throw std::bad_alloc(); }};
  for (const nnfw_custom_eval thrower : throwers) {
    const auto status = thrower == throwers[2] ? NNFW_STATUS_OUT_OF_MEMORY : NNFW_STATUS_ERROR;
    OpenSession session('L', kCustom);
    PrepareWith(session, thrower);
    EXPECT_EQ(nnfw_run(session), status);
    EXPECT_OK(nnfw_run_async(session));
    EXPECT_EQ(nnfw_await(session), status);
    session.Bind();  // it is prepared again
  }
}

TEST(Buffers, AreUsedInPlaceUnlessMisalignedOrOverlapping) {
  OpenSession session('L', kCustom);
  PrepareWith(session, ReverseAndScale);
  alignas(float) std::array<char, 64> memory{};
  struct Case {
    int input, output;
    bool input_in_place, output_in_place;
  };
  for (const Case& c :
       {Case{4, 20, true, true}, Case{1, 20, false, true}, Case{4, 22, true, false},
        Case{4, 4, false, false}, Case{4, 12, false, false}, Case{16, 0, true, true}}) {
    const Quad x = {1, 2, 3, 4};
    std::memcpy(&memory[c.input], &x, sizeof x);
    EXPECT_OK(nnfw_set_input(session, 0, kFloat, &memory[c.input], sizeof x));
    EXPECT_OK(nnfw_set_output(session, 0, kFloat, &memory[c.output], sizeof x));
    EXPECT_OK(nnfw_run(session));
    Quad y{};
    std::memcpy(&y, &memory[c.output], sizeof y);
    EXPECT_EQ(y, (Quad{12, 9, 6, 3}));
    EXPECT_EQ(seen_input == &memory[c.input], c.input_in_place);
    EXPECT_EQ(seen_output == &memory[c.output], c.output_in_place);
  }
}

TEST(Enums, NumbersThatNameNothingAreRefused) {
  const int nothing = 99;
  const OpenSession loaded('L');
  const OpenSession prepared('P');
  const OpenSession training('S');
  nnfw_train_info info = kTrainAll;
  info.opt = static_cast<NNFW_TRAIN_OPTIMIZER>(nothing);
  const nnfw_tensorinfo tensor{static_cast<NNFW_TYPE>(nothing), 2, {1, 2}};
  const snugfit_optimizer optimizer{static_cast<SNUGFIT_OPTIMIZER>(nothing)};
  for (const NNFW_STATUS status : {
           nnfw_set_input_layout(loaded, 0, static_cast<NNFW_LAYOUT>(nothing)),
           nnfw_set_input_type(loaded, 0, tensor.dtype),
           nnfw_set_prepare_config(loaded, static_cast<NNFW_PREPARE_CONFIG>(nothing), ""),
           nnfw_set_execute_config(prepared, static_cast<NNFW_RUN_CONFIG>(nothing), ""),
           nnfw_train_set_traininfo(loaded, &info),
           nnfw_train_set_input(training, 0, training.x.data(), &tensor),
           snugfit_train_set_loss(loaded, static_cast<SNUGFIT_LOSS>(nothing), 0),
           snugfit_train_set_optimizer(loaded, &optimizer),
       }) {
    EXPECT_EQ(status, NNFW_STATUS_ERROR);
  }
}

TEST(LastError, SurvivesABufferThatIsTooShort) {
  const OpenSession session('I');
  EXPECT_EQ(nnfw_load_model_from_file(session, "absent.circle"), NNFW_STATUS_ERROR);
  std::string text = session.LastError();
  EXPECT_NE(text.find("absent.circle"), std::string::npos);
  EXPECT_EQ(nnfw_get_last_error_message(session, text.data(), text.size()),
            NNFW_STATUS_INSUFFICIENT_OUTPUT_SIZE);
  EXPECT_EQ(session.LastError(), text);
}

// Trains a convolution on enough samples to occupy its threads, and runs a model meanwhile.
std::vector<float> TrainAndRun(int seed) {
  constexpr int kBatch = 64;
  OpenSession trains('L', "tests/capi/fixtures/convolution.circle");
  nnfw_train_info info = kTrainAll;
  info.batch_size = kBatch;
  EXPECT_OK(nnfw_train_set_traininfo(trains, &info));
  EXPECT_OK(nnfw_train_prepare(trains));
  const std::vector<float> x(kBatch * 25, 0.1F * seed);
  const std::vector<float> expected(kBatch * 18, 1);
  std::vector<float> results(kBatch * 18);
  EXPECT_OK(nnfw_train_set_input(trains, 0, x.data(), nullptr));
  EXPECT_OK(nnfw_train_set_expected(trains, 0, expected.data(), nullptr));
  EXPECT_OK(
      nnfw_train_set_output(trains, 0, kFloat, results.data(), results.size() * sizeof(float)));

  OpenSession runs('L', "examples/fashion/sideways.tflite");
  const std::vector<float> image(28 * 28, 0.2F * seed);
  std::array<float, 10> scores{};
  EXPECT_OK(nnfw_prepare(runs));
  EXPECT_OK(nnfw_set_input(runs, 0, kFloat, image.data(), image.size() * sizeof(float)));
  EXPECT_OK(nnfw_set_output(runs, 0, kFloat, scores.data(), sizeof scores));
  for (int step = 0; step < 10; ++step) {
    EXPECT_OK(nnfw_run_async(runs));
    EXPECT_OK(nnfw_train(trains, true));
    nnfw_tensorinfo output;
    EXPECT_OK(nnfw_output_tensorinfo(runs, 0, &output));
    EXPECT_OK(nnfw_await(runs));
  }
  results.insert(results.end(), scores.begin(), scores.end());
  return results;
}

TEST(Threads, SeparateSessionsGiveWhatEachGivesAlone) {
  std::array<std::vector<float>, 4> results;
  {
    std::vector<std::jthread> threads;
    threads.reserve(results.size());
    for (int seed = 0; seed < std::ssize(results); ++seed) {
      threads.emplace_back([&results, seed] { results[seed] = TrainAndRun(seed); });
    }
  }
  EXPECT_NE(results[1], results[2]);
  for (int seed = 0; seed < std::ssize(results); ++seed)
    EXPECT_EQ(results[seed], TrainAndRun(seed));
}

}  // namespace
}  // namespace snugfit
