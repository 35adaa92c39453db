#pragma once

#include <chrono>

#include "snugfit/trainer.h"

namespace snugfit::cli {

// On standard error: a line that is redrawn in a terminal, and a line now and then in a log.
class ProgressBar {
 public:
  ProgressBar();
  ~ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;

  void Update(const Progress& progress);

 private:
  using Clock = std::chrono::steady_clock;

  bool redraws_;
  bool line_is_open_ = false;
  Clock::time_point start_ = Clock::now();
  Clock::time_point drawn_ = start_;
  double loss_sum_ = 0;  // since the last drawing
  int64_t losses_ = 0;
};

}  // namespace snugfit::cli
