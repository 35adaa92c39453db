#include "capi/config.h"

#include <unistd.h>

#include <array>
#include <charconv>

#include "base/fail.h"
#include "base/text.h"

namespace snugfit::capi {
namespace {

constexpr std::string_view kOperatorKeyPrefix = "OP_BACKEND_";
// Keys, and their defaults.
constexpr std::array<std::pair<std::string_view, std::string_view>, 7> kKeys = {{
    {"BACKENDS", "cpu"},
    {"CPU_MEMORY_PLANNER", "Best"},
    {"EXECUTOR", "Linear"},
    {"INTERNAL_OUTPUT_ALLOC", "0"},
    {"NUM_THREADS", "-1"},
    {"TRACING_MODE", "0"},
    {"WORKSPACE_DIR", "."},
}};
// The one CPU backend does the work of all these.
constexpr std::array<std::string_view, 7> kCpuBackends = {"cpu",      "train", "ruy", "xnnpack",
                                                          "acl_neon", "ggml",  "bcq"};

auto FindKey(std::string_view key) {
  return std::ranges::find_if(kKeys, [&](const auto& entry) { return entry.first == key; });
}

std::vector<std::string> SplitList(const std::string& list) {
  std::vector<std::string> parts = SplitText(list, ';');
  std::erase(parts, "");
  return parts;
}

std::optional<int> ParseInteger(std::string_view text) {
  int number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return number;
}

// Like onert, it passes over the backends of a list that it does not have.
void RequireCpu(const std::string& list, std::string_view key) {
  const std::vector<std::string> names = SplitList(list);
  if (std::ranges::find_first_of(names, kCpuBackends) != names.end()) return;
  Reject("{} asks for '{}', but {}; add or choose 'cpu'", key, list,
         std::ranges::contains(names, "trix") ? "snugfit does not drive Samsung's NPUs"
                                              : "snugfit has only a CPU backend");
}

// The choice of a GPU for some operators is one of speed, so the program should still run.
void RequireStandIn(const std::string& backend, std::string_view key) {
  if (backend != "acl_cl" && backend != "gpu_cl") RequireCpu(backend, key);
}

Planner ParsePlanner(const std::string& name) {
  if (name == "Best") return Planner::kBest;
  if (name == "WIC") return Planner::kWic;
  return name == "Bump" ? Planner::kBump : Planner::kFirstFit;  // onert's reading of other names
}

}  // namespace

Config::Config() {
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const size_t equals = text.find('=');
    const std::string_view key = text.substr(0, equals);
    if (equals != std::string_view::npos && equals + 1 < text.size() &&
        (key.starts_with(kOperatorKeyPrefix) || FindKey(key) != kKeys.end())) {
      values_.emplace(key, text.substr(equals + 1));
    }
  }
}

std::string Config::Get(const std::string& key) const {
  if (const auto found = values_.find(key); found != values_.end()) return found->second;
  const auto known = FindKey(key);
  Ensure(known != kKeys.end(), "a key that is read has a default");
  return std::string(known->second);
}

bool Config::IsOn(const std::string& key) const {
  constexpr std::array<std::string_view, 5> kOff = {"0", "OFF", "FALSE", "N", "NO"};
  return !std::ranges::contains(kOff, Get(key));
}

RuntimeOptions Config::Runtime() const {
  RequireCpu(Get("BACKENDS"), "BACKENDS");
  for (const auto& [key, value] : values_) {
    if (key == "OP_BACKEND_MAP") {
      RequireOperatorBackends(value);
    } else if (key.starts_with(kOperatorKeyPrefix) && !value.empty()) {
      RequireStandIn(value, key);
    }
  }
  return {.threads = ParseThreads(Get("NUM_THREADS")),
          .planner = ParsePlanner(Get("CPU_MEMORY_PLANNER"))};
}

void RequireOperatorBackends(const std::string& map) {
  for (const std::string& entry : SplitList(map)) {
    const size_t equals = entry.find('=');
    const std::optional<int> index = ParseInteger(std::string_view(entry).substr(0, equals));
    if (equals == std::string::npos || !index || *index < 0) {
      Reject("'{}' is not INDEX=BACKEND", entry);
    }
    RequireStandIn(entry.substr(equals + 1), Format("operator {}", *index));
  }
}

int ParseThreads(const std::string& value) {
  const std::optional<int> threads = ParseInteger(value);
  if (!threads || *threads < -1)
    Reject("NUM_THREADS is a number of threads or -1, not '{}'", value);
  return std::max(*threads, 0);
}

}  // namespace snugfit::capi
