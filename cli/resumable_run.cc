#include "resumable_run.h"

#include <chrono>
#include <cstdio>
#include <filesystem>
#include <print>

#include "base/atomic_file.h"
#include "base/fail.h"
#include "interrupts.h"
#include "progress_bar.h"
#include "training_log.h"

namespace snugfit::cli {
namespace {

using Clock = std::chrono::steady_clock;

bool Exists(const std::string& path) {
  std::error_code error;
  return std::filesystem::exists(path, error);
}

using Fitter = FunctionRef<FitResult(const Trainer::OnStep&)>;

// The last checkpoint is written before Fit() goes back to the best weights, so that a longer run
// can continue from it.
FitResult FitWithCheckpoints(Trainer& trainer, Fitter fit, const Flags& flags) {
  const std::chrono::duration<double> period(flags.checkpoint_seconds);
  Clock::time_point saved = Clock::now();
  FitResult result = fit([&](const Progress& progress) {
    const bool stops = IsInterrupted();
    if (stops || progress.ends_run || Clock::now() - saved >= period) {
      trainer.SaveCheckpoint(*flags.checkpoint);
      saved = Clock::now();
    }
    return !stops;
  });
  if (!Exists(*flags.checkpoint)) trainer.SaveCheckpoint(*flags.checkpoint);
  if (IsInterrupted()) {
    Fail(ErrorCode::kSystem, "interrupted after step {}; --resume continues from {}", result.steps,
         *flags.checkpoint);
  }
  return result;
}

std::string UnusedCheckpointBeside(std::string output) {
  while (output.ends_with('/')) output.pop_back();
  std::string path = output + ".checkpoint";
  for (int number = 2; Exists(path); ++number) {
    path = Format("{}.{}.checkpoint", output, number);
  }
  return path;
}

// Says what has become of the trained weights.
std::string Rescue(Trainer& trainer, const Flags& flags) {
  const std::string path = flags.checkpoint.value_or(UnusedCheckpointBeside(*flags.output));
  try {
    if (!flags.checkpoint) trainer.SaveCheckpoint(path);
  } catch (const Error& error) {
    return Format("The trained weights could not be kept either: {}", error.what());
  }
  return Format(
      "The trained weights are in {0}: to finish, put that right and repeat the command on the "
      "original model with --checkpoint {0} --resume",
      path);
}

}  // namespace

void RequireUsableCheckpoint(const Flags& flags) {
  if (!flags.checkpoint) return;
  const std::string& path = *flags.checkpoint;
  const AtomicFile probe(path);
  if (!flags.resume && Exists(path)) {
    Reject("{} exists: add --resume to continue from it, or remove it to start afresh", path);
  }
}

FitResult FitResumably(Trainer& trainer, const Dataset& data, const Dataset* validation,
                       const Flags& flags) {
  FitResult result;
  if (flags.resume && Exists(*flags.checkpoint)) {
    result = trainer.LoadCheckpoint(*flags.checkpoint);
    std::print(stderr, "resuming after step {}\n", result.steps);
  }
  const auto fit = [&](const Trainer::OnStep& goes_on) {
    TrainingLog log(flags, result.steps);
    ProgressBar bar(result);
    const auto on_step = [&](const Progress& progress) {
      log.Write(progress);
      bar.Update(progress);
      return !goes_on || goes_on(progress);
    };
    return validation != nullptr ? trainer.Fit(data, *validation, on_step)
                                 : trainer.Fit(data, on_step);
  };
  if (!flags.checkpoint) return fit({});
  Uninterrupted([&] { result = FitWithCheckpoints(trainer, fit, flags); });
  return result;
}

void SaveModel(Trainer& trainer, const Flags& flags) {
  Uninterrupted([&] {
    try {
      trainer.Save(*flags.output);
    } catch (const Error& error) {
      if (error.code() == ErrorCode::kNonFinite) throw;  // resuming would end the same way
      Fail(error.code(), "{}. {}", error.what(), Rescue(trainer, flags));
    }
  });
}

}  // namespace snugfit::cli
