#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <initializer_list>
#include <string_view>

#include "snugfit/error.h"

namespace snugfit {

// Succeeds if `action` throws an Error with `code` whose message holds every one of `parts`.
testing::AssertionResult FailsWith(ErrorCode code, const std::function<void()>& action,
                                   std::initializer_list<std::string_view> parts);

inline testing::AssertionResult IsRejected(const std::function<void()>& action,
                                           std::initializer_list<std::string_view> parts) {
  return FailsWith(ErrorCode::kBadInput, action, parts);
}

}  // namespace snugfit
