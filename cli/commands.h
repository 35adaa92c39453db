#pragma once

#include <nlohmann/json.hpp>
#include <string>

#include "flags.h"
#include "snugfit/snugfit.h"

namespace snugfit::cli {

using Json = nlohmann::ordered_json;

// What a command has to say, for programs and for people.
struct Result {
  Json json;
  std::string text;
  int exit_code = 0;
};

inline constexpr int kExitFailure = 1;
inline constexpr int kExitBadInput = 2;
inline constexpr int kExitOverBudget = 3;
inline constexpr int kExitWorse = 4;

Result Inspect(const Flags& flags);
Result Run(const Flags& flags);
Result Train(const Flags& flags);
Result Eval(const Flags& flags);
Result Plan(const Flags& flags);
Result Bench(const Flags& flags);
Result Operators(const Flags& flags);

// With the signature and the head that the flags ask for.
Model LoadModel(const Flags& flags);

// On one line. Bytes that are not UTF-8 are replaced.
std::string Dump(const Json& json);

// Names come from files, and must not steer the terminal.
std::string Printable(std::string_view text);

template <class T>
Json OrNull(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

inline Json OrNullIfEmpty(const std::string& text) { return text.empty() ? Json() : Json(text); }

}  // namespace snugfit::cli
