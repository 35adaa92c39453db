#pragma once

#include <functional>
#include <limits>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

namespace snugfit::tools {

// A command line that cannot be used.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// onert's flags have colons in their names, which CLI11 refuses, so these go to getopt_long.
struct Flag {
  const char* name;
  char letter;        // 0 for none
  const char* value;  // its name in the help; null for a switch
  const char* help;
  std::function<void(const std::string&)> set;
};

inline auto Into(std::string& text) {
  return [&text](const std::string& value) { text = value; };
}
inline auto Into(bool& on) {
  return [&on](const std::string& /*value*/) { on = true; };
}

double ParseNumber(const std::string& text, double least, double most, bool whole);

template <class Number>
auto Into(std::optional<Number>& number, double least,
          double most = std::numeric_limits<Number>::max()) {
  return [&number, least, most](const std::string& value) {
    number = static_cast<Number>(ParseNumber(value, least, most, std::is_integral_v<Number>));
  };
}

// Parses the flags, announces the model and gives its path to `run`. Returns onert's exit codes: 1
// for a UsageError, and 255 for any other failure.
int RunProgram(const char* name, int argc, char** argv, std::vector<Flag> flags,
               const std::function<void(const std::string& model)>& run);

}  // namespace snugfit::tools
