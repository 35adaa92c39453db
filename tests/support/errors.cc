#include "support/errors.h"

namespace snugfit {

testing::AssertionResult FailsWith(ErrorCode code, const std::function<void()>& action,
                                   std::initializer_list<std::string_view> parts) {
  try {
    action();
  } catch (const Error& error) {
    const std::string_view message = error.what();
    if (error.code() != code) return testing::AssertionFailure() << "wrong code for: " << message;
    for (const std::string_view part : parts) {
      if (!message.contains(part)) {
        return testing::AssertionFailure() << "no \"" << part << "\" in: " << message;
      }
    }
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

}  // namespace snugfit
