#include "capi/call.h"

#include <array>
#include <bit>
#include <cstdio>

namespace snugfit::capi {
namespace {

// By the number of a State's bit.
constexpr std::array kStateNames = {"has no model",
                                    "is loaded and not prepared",
                                    "is prepared and has not run",
                                    "is running",
                                    "has run",
                                    "is prepared to train and has taken no step",
                                    "is training"};

NNFW_STATUS Report(nnfw_session* session, const char* function, NNFW_STATUS status,
                   const char* message) noexcept {
  std::fprintf(stderr, "%s: %s\n", function, message);
  if (session == nullptr) return status;
  try {
    session->last_error = Format("{}: {}", function, message);
  } catch (const std::bad_alloc&) {
    session->last_error.clear();
  }
  return status;
}

}  // namespace

NNFW_STATUS Call(nnfw_session* session, Needs needs, FunctionRef<void()> body,
                 const char* function) noexcept {
  const auto fail = [&](NNFW_STATUS status, const char* message) {
    return Report(session, function, status, message);
  };
  if (session == nullptr) return fail(NNFW_STATUS_UNEXPECTED_NULL, "the session is null");
  if (needs.has_null) return fail(NNFW_STATUS_UNEXPECTED_NULL, "an argument is null");
  try {
    const auto state = static_cast<unsigned>(session->state());
    if ((needs.states & state) == 0) {
      throw StatusError(
          NNFW_STATUS_INVALID_STATE,
          Format("it cannot be called on a session that {}", kStateNames[std::countr_zero(state)]));
    }
    session->WaitForRun();
    body();
    return NNFW_STATUS_NO_ERROR;
  } catch (const StatusError& error) {
    return fail(error.status(), error.what());
  } catch (const BudgetError& error) {
    return fail(NNFW_STATUS_OUT_OF_MEMORY, error.what());
  } catch (const std::bad_alloc&) {
    return fail(NNFW_STATUS_OUT_OF_MEMORY, "out of memory");
  } catch (const std::exception& error) {
    return fail(NNFW_STATUS_ERROR, error.what());
  } catch (...) {
    return fail(NNFW_STATUS_ERROR, "a custom operator threw an exception");
  }
}

NNFW_STATUS Deprecated(nnfw_session* session, const char* function) noexcept {
  return Report(session, function, NNFW_STATUS_DEPRECATED_API, "onert has withdrawn this function");
}

bool CopyText(const std::string& text, char* buffer, size_t length) noexcept {
  if (length <= text.size()) return false;
  std::copy_n(text.c_str(), text.size() + 1, buffer);
  return true;
}

}  // namespace snugfit::capi
