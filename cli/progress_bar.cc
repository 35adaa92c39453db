#include "progress_bar.h"

#include <unistd.h>

#include <cmath>
#include <cstdio>
#include <print>

#include "base/format.h"

namespace snugfit::cli {

ProgressBar::ProgressBar(const FitResult& earlier)
    : first_step_(earlier.steps),
      first_sample_(earlier.samples),
      redraws_(isatty(STDERR_FILENO) == 1) {}

ProgressBar::~ProgressBar() {
  if (line_is_open_) std::fputs("\n", stderr);
}

void ProgressBar::Update(const Progress& progress) {
  constexpr int64_t kWidth = 12;
  const FitChoices& choices = progress.choices;
  if (progress.step == first_step_ + 1) std::print(stderr, "{}\n", ToString(choices));
  loss_sum_ += progress.batch.loss;
  ++losses_;
  if (progress.validation) validation_ = progress.validation;
  const Clock::time_point now = Clock::now();
  const auto pause = std::chrono::milliseconds(redraws_ ? 200 : 5000);
  const bool ends_long_epoch = progress.ends_epoch && choices.epochs <= 20;
  if (now - drawn_ < pause && !progress.ends_run && !ends_long_epoch) return;

  const double seconds = std::chrono::duration<double>(now - start_).count();
  const double pace = seconds / static_cast<double>(progress.step - first_step_);
  const auto left = progress.ends_run
                        ? 0
                        : std::llround(pace * static_cast<double>(choices.steps - progress.step));
  const double done = static_cast<double>(progress.step) / static_cast<double>(choices.steps);
  std::string validated;
  if (validation_) {
    validated = validation_->accuracy ? Format("  val {:.1f}%", 100 * *validation_->accuracy)
                                      : Format("  val {:.4f}", validation_->loss);
  }
  const std::string line =
      Format("[{:<{}}] epoch {}/{}  loss {:.4f}{}  {:.0f} samples/s  {}:{:02} left",
             std::string(static_cast<size_t>(done * kWidth), '='), kWidth, progress.epoch,
             choices.epochs, loss_sum_ / static_cast<double>(losses_), validated,
             static_cast<double>(progress.samples - first_sample_) / seconds, left / 60, left % 60);
  std::fputs((redraws_ ? "\r" + line + "\x1b[K" : line + "\n").c_str(), stderr);
  line_is_open_ = redraws_;
  drawn_ = now;
  loss_sum_ = 0;
  losses_ = 0;
}

}  // namespace snugfit::cli
