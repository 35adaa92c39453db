#pragma once

#include "nnfw/nnfw_experimental.h"
#include "nnfw/nnfw_internal.h"

namespace snugfit::tools {

// Owns an nnfw_session.
class Session {
 public:
  Session() { Check(nnfw_create_session(&session_)); }
  ~Session() { nnfw_close_session(session_); }
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  nnfw_session* get() const { return session_; }

  // Calls a function of the API on it, and throws if that fails.
  template <class Function, class... Arguments>
  void operator()(Function function, Arguments... arguments) const {
    Check(function(session_, arguments...));
  }
  // The same for a function whose last argument receives a result.
  template <class Result, class Function, class... Arguments>
  Result Get(Function function, Arguments... arguments) const {
    Result result{};
    Check(function(session_, arguments..., &result));
    return result;
  }

  static void Check(NNFW_STATUS status);

 private:
  nnfw_session* session_ = nullptr;
};

}  // namespace snugfit::tools
