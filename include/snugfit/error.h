#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

namespace snugfit {

enum class ErrorCode {
  kBadInput,    // a model, dataset or option that cannot be used as given
  kNeedsInput,  // the model's structure depends on input shapes or data that were not given
  kOverBudget,  // see BudgetError
  kNonFinite,   // a NaN or an infinity stopped training
  kSystem,      // the operating system refused: a full disk, no memory
  kInternal,    // a bug in snugfit
};

// What the library throws, std::bad_alloc aside. The message names the cause.
class Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message) : std::runtime_error(message), code_(code) {}
  ErrorCode code() const { return code_; }

 private:
  ErrorCode code_;
};

// The work does not fit in the memory it was given. Thrown before any of it starts.
class BudgetError : public Error {
 public:
  BudgetError(const std::string& message, int64_t minimum_bytes)
      : Error(ErrorCode::kOverBudget, message), minimum_bytes_(minimum_bytes) {}
  // A budget with which the same request succeeds.
  int64_t minimum_bytes() const { return minimum_bytes_; }

 private:
  int64_t minimum_bytes_;
};

}  // namespace snugfit
