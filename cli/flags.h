#pragma once

#include <optional>
#include <string>

#include "snugfit/data_files.h"
#include "snugfit/options.h"

namespace snugfit::cli {

// Everything that the command line can say. Each command reads its part.
struct Flags {
  std::string command;
  std::string model;
  std::optional<std::string> signature;
  std::optional<int64_t> classes;
  bool json = false;

  std::string data;
  DataOptions data_options;  // but for what the other members say
  int64_t top_classes = 5;
  std::optional<std::string> labels;
  std::optional<std::string> validation;
  std::optional<std::string> validation_labels;
  std::optional<std::string> output;
  bool force = false;
  std::optional<std::string> report;
  std::optional<std::string> log;
  std::optional<std::string> checkpoint;
  bool resume = false;
  double checkpoint_seconds = 60;

  bool inference = false;
  std::optional<std::string> html;
  std::optional<int64_t> capacity;
  double seconds = 3;
  bool profile = false;
  std::optional<std::string> trace;

  TrainOptions options;
};

// Empty once it has printed the help or the version. Throws on bad usage.
std::optional<Flags> ParseFlags(int argc, const char* const* argv);

}  // namespace snugfit::cli
