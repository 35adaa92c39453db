#pragma once

#include <gtest/gtest.h>

#include <array>
#include <string>

#include "nnfw/nnfw_internal.h"
#include "nnfw/nnfw_snugfit.h"

#define EXPECT_OK(call) EXPECT_EQ(call, NNFW_STATUS_NO_ERROR)

namespace snugfit {

inline constexpr const char* kDense = "tests/capi/fixtures/dense.circle";  // from 2 to 8, all zeros
inline constexpr const char* kCustom = "tests/capi/fixtures/custom.circle";  // "Scale", on 4
inline constexpr NNFW_TYPE kFloat = NNFW_TYPE_TENSOR_FLOAT32;
inline const nnfw_train_info kTrainAll = {.learning_rate = 0.01F, .num_of_trainable_ops = -1};

// A session, with buffers that fit both models.
class OpenSession {
 public:
  // `state` is I (created), L (loaded), P (prepared), R (running), F (finished), S (prepared to
  // train) or T (trained).
  explicit OpenSession(char state, const char* model = kDense);
  ~OpenSession() { EXPECT_OK(nnfw_close_session(session_)); }
  OpenSession(const OpenSession&) = delete;

  operator nnfw_session*() const { return session_; }

  void Bind();
  std::string LastError() const;

  std::array<float, 4> x = {1, 3};
  std::array<float, 8> expected = {2, 1, 5, 5, 2, 1, 5, 5};
  std::array<float, 8> y{};

 private:
  nnfw_session* session_ = nullptr;
};

}  // namespace snugfit
