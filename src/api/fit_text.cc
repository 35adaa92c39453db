#include "base/format.h"
#include "snugfit/trainer.h"

namespace snugfit {

std::string ToString(const Metrics& metrics) {
  return Format("loss {:.4f}{} on {} samples", metrics.loss,
                metrics.accuracy ? Format(", accuracy {:.2f}%", 100 * *metrics.accuracy) : "",
                metrics.samples);
}

std::string ToString(const FitChoices& choices) {
  std::string text = Format("{} steps in {} epoch{} of {} samples", choices.steps, choices.epochs,
                            choices.epochs == 1 ? "" : "s", choices.training_samples);
  if (choices.held_out) text += Format(", with {} held out", choices.validation_samples);
  text += Format("; learning rate {:.2g}", choices.learning_rate);
  if (choices.probe_steps > 0) text += Format(", from a probe of {} steps", choices.probe_steps);
  if (choices.caches_front) text += "; the frozen layers run once for each sample";
  return text;
}

}  // namespace snugfit
