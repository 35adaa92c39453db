#include "training_log.h"

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <print>

#include "base/fail.h"

namespace snugfit::cli {
namespace {

// A run that was killed has logged steps that its checkpoint lacks, and perhaps half a line.
void CutAfter(const std::string& path, int64_t steps) {
  std::error_code error;
  if (!std::filesystem::is_regular_file(path, error)) return;
  std::ifstream file(path);
  uintmax_t bytes = 0;
  for (std::string line; std::getline(file, line) && !file.eof(); bytes += line.size() + 1) {
    const Json entry = Json::parse(line, nullptr, /*allow_exceptions=*/false);
    if (!entry.contains("step") || entry["step"] > steps) break;
  }
  std::filesystem::resize_file(path, bytes, error);
}

}  // namespace

TrainingLog::TrainingLog(const Flags& flags, int64_t steps) : path_(flags.log) {
  if (!path_) return;
  if (steps > 0) CutAfter(*path_, steps);
  file_.open(*path_, steps > 0 ? std::ios::app : std::ios::trunc);
  if (!file_) Reject("cannot write {}: {}", *path_, std::strerror(errno));
}

void TrainingLog::Write(const Progress& progress) {
  if (!path_ || !file_) return;
  const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start_;
  Json entry{{"step", progress.step},        {"epoch", progress.epoch},
             {"loss", progress.batch.loss},  {"accuracy", OrNull(progress.batch.accuracy)},
             {"lr", progress.learning_rate}, {"seconds", seconds.count()}};
  if (progress.validation) AddValidation("", progress.validation, entry);
  // The run is worth more than its log.
  if (!(file_ << Dump(entry) << '\n' << std::flush)) {
    std::print(stderr, "snugfit: the log ends here: cannot write {}: {}\n", Printable(*path_),
               std::strerror(errno));
  }
}

void AddValidation(const std::string& suffix, const std::optional<Metrics>& metrics, Json& json) {
  json["val_loss" + suffix] = metrics ? Json(metrics->loss) : Json();
  json["val_accuracy" + suffix] = metrics ? OrNull(metrics->accuracy) : Json();
}

}  // namespace snugfit::cli
