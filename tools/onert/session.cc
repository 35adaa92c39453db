#include "session.h"

#include "base/fail.h"

namespace snugfit::tools {

// The library has printed the cause.
void Session::Check(NNFW_STATUS status) {
  if (status != NNFW_STATUS_NO_ERROR) Reject("stopped with status {}", static_cast<int>(status));
}

}  // namespace snugfit::tools
