#pragma once

#include <algorithm>
#include <initializer_list>

#include "base/function_ref.h"
#include "capi/session.h"
#include "capi/status.h"

namespace snugfit::capi {

// What a function of the API asks of its caller.
struct Needs {
  Needs(int states, std::initializer_list<const void*> pointers = {})
      : states(states), has_null(std::ranges::contains(pointers, nullptr)) {}

  int states;
  // onert checks some functions' pointers before the state, and the others' with NotNull() after.
  bool has_null;
};

// The one way into the library. It checks the session and its state, waits for an asynchronous run,
// and turns whatever `body` throws into a status and a message.
NNFW_STATUS Call(nnfw_session* session, Needs needs, FunctionRef<void()> body,
                 const char* function = __builtin_FUNCTION()) noexcept;

// For a function that onert has withdrawn. `session` may be null.
NNFW_STATUS Deprecated(nnfw_session* session, const char* function = __builtin_FUNCTION()) noexcept;

// Whether the text fits, with its final zero.
bool CopyText(const std::string& text, char* buffer, size_t length) noexcept;

}  // namespace snugfit::capi
