#pragma once

#include <stdexcept>
#include <string>

#include "base/fail.h"
#include "nnfw/nnfw.h"

namespace snugfit::capi {

// A failure that has a status of its own. Any other Error is NNFW_STATUS_ERROR.
class StatusError : public std::runtime_error {
 public:
  StatusError(NNFW_STATUS status, const std::string& message)
      : std::runtime_error(message), status_(status) {}
  NNFW_STATUS status() const { return status_; }

 private:
  NNFW_STATUS status_;
};

template <class T>
T* NotNull(T* pointer) {
  if (pointer == nullptr) throw StatusError(NNFW_STATUS_UNEXPECTED_NULL, "an argument is null");
  return pointer;
}

// One of a list of inputs or outputs, which `what` names.
template <class List>
auto& At(List& list, size_t index, std::string_view what) {
  if (index >= list.size()) Reject("there is no {} {}; the model has {}", what, index, list.size());
  return list[index];
}

}  // namespace snugfit::capi
