#include <fmt/core.h>

#include <chrono>

#include "base/text.h"
#include "commands.h"
#include "resumable_run.h"

namespace snugfit::cli {
namespace {

std::string Describe(const Metrics& metrics) {
  return fmt::format(
      "loss {:.4f}{} on {} samples", metrics.loss,
      metrics.accuracy ? fmt::format(", accuracy {:.2f}%", 100 * *metrics.accuracy) : "",
      metrics.samples);
}

// By both measures, since either alone can slip a little while the model gains.
bool IsWorse(const Metrics& after, const Metrics& before) {
  return after.loss > before.loss && (!after.accuracy || after.accuracy < before.accuracy);
}

void AddMetrics(const std::string& suffix, const std::optional<Metrics>& metrics, Json& json) {
  json["val_loss" + suffix] = metrics ? Json(metrics->loss) : Json();
  json["val_accuracy" + suffix] = metrics ? OrNull(metrics->accuracy) : Json();
}

}  // namespace

Result Train(const Flags& flags) {
  const std::unique_ptr<Dataset> data = OpenDataset(flags.data, flags.labels);
  std::unique_ptr<Dataset> validation;
  if (flags.validation) validation = OpenDataset(*flags.validation, flags.validation_labels);
  const Model model = LoadModel(flags, data.get());
  model.RequireWritable(*flags.output);
  RequireUsableCheckpoint(flags);
  Trainer trainer(model, flags.options, data.get());
  trainer.Allocate();

  std::optional<Metrics> before;
  std::optional<Metrics> after;
  // A checkpoint is loaded after this, so a resumed run too is compared with the original model.
  if (validation) before = trainer.Evaluate(*validation);
  const auto start = std::chrono::steady_clock::now();
  const FitResult fit = FitResumably(trainer, *data, flags);
  const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;
  if (validation) after = trainer.Evaluate(*validation);

  Result result{{{"steps", fit.steps},
                 {"first_loss", OrNull(fit.first_loss)},
                 {"last_loss", OrNull(fit.last_loss)},
                 {"epoch_losses", fit.epoch_losses},
                 {"seconds", seconds.count()},
                 {"arena_bytes", trainer.arena_bytes()}}};
  AddMetrics("_before", before, result.json);
  AddMetrics("", after, result.json);
  result.text = fmt::format("{} steps in {:.1f} s, in an arena of {}\n", fit.steps, seconds.count(),
                            FormatBytes(trainer.arena_bytes()));
  if (fit.steps > 0) {
    result.text += fmt::format("batch loss {:.4f} at first, {:.4f} at last\n", *fit.first_loss,
                               *fit.last_loss);
  }
  if (validation) {
    result.text += fmt::format("before: {}\nafter:  {}\n", Describe(*before), Describe(*after));
  }
  if (validation && IsWorse(*after, *before) && !flags.force) {
    result.json["error"] =
        "the tuned model validates worse than the one that came in, so it was not written; try a "
        "lower --lr, or --force";
    result.exit_code = kExitWorse;
    return result;
  }
  SaveModel(trainer, flags);
  result.text += fmt::format("saved {}\n", *flags.output);
  return result;
}

Result Eval(const Flags& flags) {
  const Model model = LoadModel(flags);
  const Metrics metrics = Evaluate(model, *OpenDataset(flags.data, flags.labels), flags.options);
  return {{{"samples", metrics.samples},
           {"loss", metrics.loss},
           {"accuracy", OrNull(metrics.accuracy)}},
          Describe(metrics) + "\n"};
}

}  // namespace snugfit::cli
