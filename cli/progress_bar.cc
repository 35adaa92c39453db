#include "progress_bar.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cmath>
#include <cstdio>

namespace snugfit::cli {

ProgressBar::ProgressBar() : redraws_(isatty(STDERR_FILENO) == 1) {}

ProgressBar::~ProgressBar() {
  if (line_is_open_) std::fputs("\n", stderr);
}

void ProgressBar::Update(const Progress& progress) {
  constexpr int64_t kWidth = 20;
  loss_sum_ += progress.loss;
  ++losses_;
  const Clock::time_point now = Clock::now();
  const auto pause = std::chrono::milliseconds(redraws_ ? 200 : 5000);
  const bool ends_long_epoch = progress.ends_epoch && progress.epochs <= 20;
  if (now - drawn_ < pause && progress.step < progress.steps && !ends_long_epoch) return;

  const double seconds = std::chrono::duration<double>(now - start_).count();
  const double done = static_cast<double>(progress.step) / static_cast<double>(progress.steps);
  const auto left = std::llround(seconds / done - seconds);
  const std::string line =
      fmt::format("[{:<{}}] epoch {}/{}  loss {:.4f}  {:.0f} samples/s  {}:{:02} left",
                  std::string(static_cast<size_t>(done * kWidth), '='), kWidth, progress.epoch,
                  progress.epochs, loss_sum_ / static_cast<double>(losses_),
                  static_cast<double>(progress.samples) / seconds, left / 60, left % 60);
  std::fputs((redraws_ ? "\r" + line + "\x1b[K" : line + "\n").c_str(), stderr);
  line_is_open_ = redraws_;
  drawn_ = now;
  loss_sum_ = 0;
  losses_ = 0;
}

}  // namespace snugfit::cli
