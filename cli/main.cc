#include <csignal>
#include <cstdio>
#include <print>

#include "commands.h"
#include "process_memory.h"
#include "profile.h"

namespace snugfit::cli {
namespace {

Result Dispatch(const Flags& flags) {
  const std::map<std::string, Result (*)(const Flags&)> commands = {
      {"inspect", Inspect}, {"run", Run},     {"train", Train},        {"eval", Eval},
      {"plan", Plan},       {"bench", Bench}, {"operators", Operators}};
  return commands.at(flags.command)(flags);
}

Result Failure(const std::string& message, int exit_code) {
  return {{{"error", message}}, "", exit_code};
}

Result Execute(int argc, const char* const* argv) {
  try {
    std::optional<Flags> flags = ParseFlags(argc, argv);
    if (!flags) return {};
    flags->options.runtime.host_bytes = ProgramBytes();
    Profile profile(*flags);
    Result result = Dispatch(*flags);
    profile.Report(result);
    return result;
  } catch (const BudgetError& error) {
    Result result = Failure(error.what(), kExitOverBudget);
    result.json["minimum_budget_bytes"] = error.minimum_bytes();
    return result;
  } catch (const Error& error) {
    const bool bad_input =
        error.code() == ErrorCode::kBadInput || error.code() == ErrorCode::kNeedsInput;
    return Failure(error.what(), bad_input ? kExitBadInput : kExitFailure);
  } catch (const std::bad_alloc&) {
    return Failure("out of memory", kExitFailure);
  } catch (const std::exception& error) {
    return Failure(error.what(), kExitFailure);
  }
}

int Print(const Result& result, bool as_json) {
  if (result.json.contains("error")) {
    std::print(stderr, "snugfit: {}\n", Printable(result.json["error"].get<std::string>()));
  }
  if (!as_json) {
    std::print("{}", Printable(result.text));
  } else if (!result.json.is_null()) {
    std::print("{}\n", Dump(result.json));
  }
  return std::fflush(stdout) == 0 ? result.exit_code : kExitFailure;
}

}  // namespace

std::string Dump(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::string Printable(std::string_view text) {
  std::string printable(text);
  std::ranges::replace_if(
      printable, [](unsigned char c) { return (c < ' ' && c != '\n') || c == 0x7F; }, '?');
  return printable;
}

}  // namespace snugfit::cli

int main(int argc, char** argv) {
  std::signal(SIGXFSZ, SIG_IGN);  // a file size limit then fails the write, like a full disk
  const bool as_json = std::find(argv, argv + argc, std::string_view("--json")) != argv + argc;
  try {
    return snugfit::cli::Print(snugfit::cli::Execute(argc, argv), as_json);
  } catch (const std::exception&) {
    return snugfit::cli::kExitFailure;  // there is nowhere left to say why
  }
}
