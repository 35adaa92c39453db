#pragma once

#include <chrono>

#include "snugfit/trainer.h"

namespace snugfit::cli {

// On standard error: a line that is redrawn in a terminal, and a line now and then in a log.
class ProgressBar {
 public:
  // The speed and the time left go by what is done after `earlier`.
  explicit ProgressBar(const FitResult& earlier);
  ~ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;

  void Update(const Progress& progress);

 private:
  using Clock = std::chrono::steady_clock;

  int64_t first_step_;
  int64_t first_sample_;
  bool redraws_;
  bool line_is_open_ = false;
  Clock::time_point start_ = Clock::now();
  Clock::time_point drawn_ = start_;
  double loss_sum_ = 0;  // since the last drawing
  int64_t losses_ = 0;
  std::optional<Metrics> validation_;  // the latest
};

}  // namespace snugfit::cli
