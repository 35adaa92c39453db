#include "program.h"

#include <getopt.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <filesystem>
#include <print>

#include "base/format.h"
#include "nnfw/nnfw.h"

namespace snugfit::tools {
namespace {

constexpr int kFirstLongOnly = 256;  // past the letters

// Sets every flag that is given, and returns the other arguments.
std::vector<std::string> ParseFlags(int argc, char** argv, const std::vector<Flag>& flags) {
  std::vector<option> options;
  std::string letters;
  for (const Flag& flag : flags) {
    const int code = flag.letter != 0 ? flag.letter : kFirstLongOnly + std::ssize(options);
    options.push_back(
        {flag.name, flag.value != nullptr ? required_argument : no_argument, nullptr, code});
    if (flag.letter != 0) letters += Format("{}{}", flag.letter, flag.value != nullptr ? ":" : "");
  }
  options.emplace_back();
  for (int code = 0;
       (code = getopt_long(argc, argv, letters.c_str(), options.data(), nullptr)) > 0;) {
    if (code == '?') throw UsageError("--help lists the flags");
    const Flag& flag = flags[std::ranges::find(options, code, &option::val) - options.begin()];
    try {
      flag.set(optarg != nullptr ? optarg : "");
    } catch (const UsageError& error) {
      throw UsageError(Format("--{}: {}", flag.name, error.what()));
    }
  }
  return {argv + optind, argv + argc};
}

void PrintHelp(const char* name, const std::vector<Flag>& flags) {
  std::print("Usage: {} [flags] MODEL_OR_PACKAGE\n\n", name);
  for (const Flag& flag : flags) {
    const std::string letter = flag.letter != 0 ? Format("-{},", flag.letter) : "";
    const std::string usage = Format("{} {}", flag.name, flag.value != nullptr ? flag.value : "");
    std::print("  {:3} --{:26} {}\n", letter, usage, flag.help);
  }
}

void PrintVersion(const char* name) {
  uint32_t version = 0;
  nnfw_query_info_u32(nullptr, NNFW_INFO_ID_VERSION, &version);
  std::print("{} (nnfw runtime: v{}.{}.{})\n", name, version >> 24, (version >> 8) & 0xFFFF,
             version & 0xFF);
}

}  // namespace

double ParseNumber(const std::string& text, double least, double most, bool whole) {
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size() || !(number >= least) ||
      number > most || (whole && number != std::floor(number))) {
    throw UsageError(
        Format("'{}' is not a {}number from {} to {}", text, whole ? "whole " : "", least, most));
  }
  return number;
}

int RunProgram(const char* name, int argc, char** argv, std::vector<Flag> flags,
               const std::function<void(const std::string& model)>& run) {
  bool help = false;
  bool version = false;
  flags.push_back({"version", 0, nullptr, "print the version of the API", Into(version)});
  flags.push_back({"help", 'h', nullptr, "print this", Into(help)});
  try {
    const std::vector<std::string> paths = ParseFlags(argc, argv, flags);
    if (help || version) {
      help ? PrintHelp(name, flags) : PrintVersion(name);
      return 0;
    }
    if (paths.size() != 1) throw UsageError("give one model or package; --help lists the flags");
    if (!std::filesystem::exists(paths[0])) throw UsageError("there is no " + paths[0]);
    std::print("{} Filename {}\n", std::filesystem::is_directory(paths[0]) ? "Package" : "Model",
               paths[0]);
    run(paths[0]);
    return 0;
  } catch (const UsageError& error) {
    std::fprintf(stderr, "E: %s\n", error.what());
    return 1;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "E: %s\n", error.what());
    return 255;
  }
}

}  // namespace snugfit::tools
