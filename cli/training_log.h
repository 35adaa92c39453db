#pragma once

#include <chrono>
#include <fstream>

#include "commands.h"

namespace snugfit::cli {

// --log: a line of JSON for each step, written at once so that it can be followed.
class TrainingLog {
 public:
  // Does nothing without the flag. A run that resumes after `steps` keeps the lines up to there.
  TrainingLog(const Flags& flags, int64_t steps);

  void Write(const Progress& progress);

 private:
  std::optional<std::string> path_;
  std::ofstream file_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

// "val_loss" and "val_accuracy", with `suffix` after each.
void AddValidation(const std::string& suffix, const std::optional<Metrics>& metrics, Json& json);

}  // namespace snugfit::cli
