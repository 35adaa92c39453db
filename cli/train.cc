#include <chrono>
#include <filesystem>

#include "base/atomic_file.h"
#include "base/text.h"
#include "resumable_run.h"
#include "task.h"
#include "training_log.h"

namespace snugfit::cli {
namespace {

Result Summarize(const FitResult& fit, double seconds, int64_t arena_bytes) {
  const FitChoices& choices = fit.choices;
  Result result{{{"steps", fit.steps},
                 {"first_loss", OrNull(fit.first_loss)},
                 {"last_loss", OrNull(fit.last_loss)},
                 {"epoch_losses", fit.epoch_losses},
                 {"learning_rate", choices.learning_rate},
                 {"probe_steps", choices.probe_steps},
                 {"train_samples", choices.training_samples},
                 {"val_samples", choices.validation_samples},
                 {"cached_front", choices.caches_front},
                 {"kept_step", fit.kept_step},
                 {"seconds", seconds},
                 {"arena_bytes", arena_bytes}}};
  AddValidation("_before", fit.before, result.json);
  AddValidation("", fit.after, result.json);
  AddValidation("_unrounded_before", fit.unrounded_before, result.json);
  AddValidation("_unrounded", fit.unrounded_after, result.json);
  result.text = Format("{} steps in {:.1f} s, in an arena of {}\n", fit.steps, seconds,
                       FormatBytes(arena_bytes));
  if (fit.steps < choices.steps)
    result.text += "stopped early, since validation had ceased to gain\n";
  if (fit.steps > 0) {
    result.text +=
        Format("batch loss {:.4f} at first, {:.4f} at last\n", *fit.first_loss, *fit.last_loss);
  }
  if (fit.kept_step < fit.steps) {
    result.text += Format("kept the weights of step {}, which validated best\n", fit.kept_step);
  }
  if (fit.after) {
    result.text += Format("before: {}\nafter:  {}\n", ToString(*fit.before), ToString(*fit.after));
  }
  if (fit.unrounded_after) {
    result.text += Format("unrounded before: {}\nunrounded after:  {}\n",
                          ToString(*fit.unrounded_before), ToString(*fit.unrounded_after));
  }
  return result;
}

}  // namespace

Result Train(const Flags& flags) {
  const Task task = LoadTask(flags);
  const auto& [model, data, validation] = task;
  model.RequireWritable(*flags.output);
  RequireUsableCheckpoint(flags);
  if (flags.report) const AtomicFile probe(*flags.report);
  TrainOptions options = flags.options;
  if (validation) options.runtime.host_bytes += validation->working_bytes();
  std::optional<Trainer> trainer(std::in_place, model, options, data.get());
  trainer->Allocate();

  const auto start = std::chrono::steady_clock::now();
  const FitResult fit = FitResumably(*trainer, *data, validation.get(), flags);
  const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;
  Result result = Summarize(fit, seconds.count(), trainer->arena_bytes());
  result.json["skipped_files"] = task.skipped_files();
  if (fit.validates_worse() && !flags.force) {
    result.json["error"] =
        "the tuned model validates worse than the one that came in, so it was not written; try a "
        "lower --lr, or --force";
    result.exit_code = kExitWorse;
  } else {
    SaveModel(*trainer, flags);
    result.text += Format("saved {}\n", *flags.output);
  }
  if (flags.report) {
    // Planned anew, so that the page has the arena's memory to be made in.
    trainer.emplace(model, options, data.get());
    AtomicFile page(*flags.report);
    page.Write(RenderHtml(fit, trainer->DescribeMemory(),
                          std::filesystem::path(*flags.output).filename()));
    page.Commit();
  }
  return result;
}

}  // namespace snugfit::cli
