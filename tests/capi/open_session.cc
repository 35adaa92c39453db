#include "capi/open_session.h"

namespace snugfit {

OpenSession::OpenSession(char state, const char* model) {
  EXPECT_OK(nnfw_create_session(&session_));
  if (state == 'I') return;
  EXPECT_OK(nnfw_load_model_from_file(session_, model));
  EXPECT_OK(nnfw_set_config(session_, "NUM_THREADS", "2"));
  EXPECT_OK(nnfw_train_set_traininfo(session_, &kTrainAll));
  if (state == 'L') return;
  if (state == 'S' || state == 'T') {
    EXPECT_OK(nnfw_train_prepare(session_));
    EXPECT_OK(nnfw_train_set_input(session_, 0, x.data(), nullptr));
    EXPECT_OK(nnfw_train_set_expected(session_, 0, expected.data(), nullptr));
    EXPECT_OK(state == 'T' ? nnfw_train(session_, true) : NNFW_STATUS_NO_ERROR);
    return;
  }
  EXPECT_OK(nnfw_set_prepare_config(session_, NNFW_ENABLE_INTERNAL_OUTPUT_ALLOC, nullptr));
  EXPECT_OK(nnfw_prepare(session_));
  Bind();
  if (state == 'P') return;
  EXPECT_OK(state == 'R' ? nnfw_run_async(session_) : nnfw_run(session_));
}

void OpenSession::Bind() {
  EXPECT_OK(nnfw_set_input(session_, 0, kFloat, x.data(), sizeof x));
  EXPECT_OK(nnfw_set_output(session_, 0, kFloat, y.data(), sizeof y));
}

std::string OpenSession::LastError() const {
  std::array<char, 500> text{};
  EXPECT_OK(nnfw_get_last_error_message(session_, text.data(), text.size()));
  return text.data();
}

}  // namespace snugfit
